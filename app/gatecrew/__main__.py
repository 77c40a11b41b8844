from gatecrew.cli.main import main

main()
