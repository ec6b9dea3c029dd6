"""Patches for tasks' solutions."""


def new_file(path, text):
    lines = text.splitlines()
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(
        f"+{line}\n" for line in lines
    )


SOLVED = {"solutions/reference.patch": new_file("result.txt", "kumquat")}
