from symtask.cli.main import main

main()
