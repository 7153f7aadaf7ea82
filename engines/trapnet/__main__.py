from trapnet.cli import main

main()
