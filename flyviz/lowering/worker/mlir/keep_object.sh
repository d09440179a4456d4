#!/bin/sh
# MLIR runs this as `ld.lld -shared OBJECT -o RESULT`. It hands the object back, for lowering/linking.py to link.
PATH="$PATH:/usr/bin:/bin"
exec cp -- "$2" "$4"
