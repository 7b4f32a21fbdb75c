"""A FUSE disk that keeps the spelling of a name, but ignores its Unicode form and, if asked, its case.

Usage: folding_disk.py STORE MOUNT_POINT case|form. It needs fusepy, so the system's Python runs it.
"""

import os
import sys
import unicodedata

import fusepy


class Disk(fusepy.Operations):
    use_ns = True

    def __init__(self, store, ignores_case):
        self.store, self.ignores_case = store, ignores_case

    def key(self, name):
        return unicodedata.normalize("NFC", name.casefold() if self.ignores_case else name)

    def stored(self, path):
        """Where a path is in the store. A name that is new there keeps its spelling."""
        if os.path.lexists(self.store + path):
            return self.store + path
        parent, _, name = path.rpartition("/")
        folder = self.stored(parent)
        spellings = {self.key(entry): entry for entry in os.listdir(folder)}
        return f"{folder}/{spellings.get(self.key(name), name)}"

    def __call__(self, operation, path, *args):
        path = path and self.stored(path)
        if operation in ("chmod", "mkdir", "readlink", "rmdir", "unlink"):
            return getattr(os, operation)(path, *args)
        return super().__call__(operation, path, *args)

    def getattr(self, path, handle=None):
        found = os.lstat(path) if handle is None else os.fstat(handle)
        times = {name: getattr(found, f"{name}_ns") for name in ("st_atime", "st_ctime", "st_mtime")}
        return {name: getattr(found, name) for name in ("st_mode", "st_ino", "st_nlink", "st_size")} | times

    def readdir(self, path, handle):
        return os.listdir(path)

    def rename(self, path, new):
        target = self.stored(new)
        os.rename(path, f"{os.path.dirname(path)}/{os.path.basename(new)}" if target == path else target)

    def link(self, path, existing):
        os.link(self.stored(existing), path, follow_symlinks=False)

    def symlink(self, path, target):
        os.symlink(target, path)

    def utimens(self, path, times):
        os.utime(path, ns=times, follow_symlinks=False)

    def truncate(self, path, size, handle=None):
        os.truncate(path if handle is None else handle, size)

    def create(self, path, mode):
        return os.open(path, os.O_CREAT | os.O_RDWR, mode)

    def open(self, path, flags):
        return os.open(path, flags & os.O_ACCMODE)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)


if __name__ == "__main__":
    store, mount_point, ignores = sys.argv[1:]
    # The kernel would remember each spelling as a file of its own.
    no_cache = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    fusepy.FUSE(Disk(store, ignores == "case"), mount_point, nothreads=True, use_ino=True, **no_cache)
