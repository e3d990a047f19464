"""For gdb: the command `frames` prints the stack as a line of JSON. Tail calls, which gdb infers, are on no stack."""
import json

import gdb


class Frames(gdb.Command):
    def invoke(self, *_):
        frames, frame = [], gdb.newest_frame()
        while frame and len(frames) < 60:
            place = frame.find_sal()
            if frame.type() != gdb.TAILCALL_FRAME:
                frames.append([frame.pc(), frame.name(), place.line] if place.symtab else [frame.pc()])
            frame = frame.older()
        print("frames:", json.dumps(frames))


Frames("frames", gdb.COMMAND_USER)
