from vistory.cli import main

main()
