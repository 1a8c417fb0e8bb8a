$3 == 9999 { print "reporter:counter:Readings,Missing,1" >"/dev/stderr"; next }
{ print substr($2, 1, 4) "\t" $3 }
