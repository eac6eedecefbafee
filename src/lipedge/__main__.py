from lipedge.cli import main

main()
