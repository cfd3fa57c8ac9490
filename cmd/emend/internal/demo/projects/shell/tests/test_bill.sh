. ./bill.sh
status=0

# check NAME CONDITION
check() {
	if [ $(($2)) = 1 ]; then echo "ok: $1"; else echo "FAIL: $1 ($2)" && status=1; fi
}

set -- $(split_bill 900 3)
check "an even bill" "$1 == 300 && $2 == 300 && $3 == 300"
set -- $(split_bill 1000 3)
check "no cent is lost" "$1 + $2 + $3 == 1000"
set -- $(split_bill 1003 4)
check "shares differ by at most a cent" "$1 - $4 <= 1 && $4 - $1 <= 1"
exit $status
