"""What Node.js cannot do: take datagrams on a Unix socket, and hold one thread still.

listen PATH    prints "null", and then each datagram as a JSON string
hold TID       prints "held" or "forbidden", and lets the thread go when it is killed
"""
import ctypes
import errno
import json
import os
import socket
import sys

PTRACE_SEIZE = 0x4206
PTRACE_INTERRUPT = 0x4207
WAIT_FOR_THREADS_TOO = 0x40000000


def listen(path):
    receiver = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    receiver.bind(path)
    print("null", flush=True)
    while True:
        print(json.dumps(receiver.recv(4096).decode()), flush=True)


def hold(thread):
    libc = ctypes.CDLL(None, use_errno=True)
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        if libc.ptrace(request, int(thread), None, None) == 0:
            continue
        if ctypes.get_errno() != errno.EPERM:
            raise OSError(ctypes.get_errno(), "ptrace")
        print("forbidden", flush=True)
        return
    os.waitpid(int(thread), WAIT_FOR_THREADS_TOO)
    print("held", flush=True)
    sys.stdin.read()


{"listen": listen, "hold": hold}[sys.argv[1]](sys.argv[2])
