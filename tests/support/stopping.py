"""A script that runs skewguard, and kills it or fills the disk at its Nth write."""

STOP_AT_NTH_STEP = """
import os, signal, sys
from skewguard import cli
how, left = sys.argv[1], int(sys.argv[2])
def count(event, args):
    global left
    is_write = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and type(args[0]) is str
    if is_write or event in ("os.rename", "os.remove", "os.rmdir"):
        left -= 1
        if left == -1:
            print("stopped", flush=True)
            if how == "kill":
                os.kill(os.getpid(), 9)
            import resource
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
sys.addaudithook(count)
sys.exit(cli.main(sys.argv[3:]))
"""
