"""From a family's best forms to the laws that are printed."""
