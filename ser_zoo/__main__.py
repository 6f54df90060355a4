from ser_zoo.cli import run

run()
