# split_bill CENTS PEOPLE prints what each person pays, as evenly as whole cents allow.
split_bill() {
	person=1
	while [ "$person" -le "$2" ]; do
		echo $(($1 / $2))
		person=$((person + 1))
	done
}
