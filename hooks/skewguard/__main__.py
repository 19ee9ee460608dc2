from skewguard.cli import run

run()
