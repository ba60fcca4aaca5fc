"""The experiments of Kattan, Ong, Doctor and Agapitos (2020), Genetic Programming Multitasking."""
