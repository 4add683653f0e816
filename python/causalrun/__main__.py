from causalrun.cli import main

main()
