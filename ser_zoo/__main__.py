from ser_zoo.cli import console

console()
