from evoframe.cli import main

main()
