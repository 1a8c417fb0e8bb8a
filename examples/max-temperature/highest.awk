# Joining "" to a key keeps awk from comparing it as a number.
NR > 1 && $1 "" != year "" { print year "\t" highest }
NR == 1 || $1 "" != year "" || $2 > highest { year = $1; highest = $2 }
END { if (NR > 0) print year "\t" highest }
