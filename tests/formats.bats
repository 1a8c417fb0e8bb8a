#!/usr/bin/env bats
# The rarer formats: each is decoded or refused by name, and never cut into lines as it is.

load common
load inputs

# reads FILE EXPECTED: by its name or another, on a pipe, and inside an archive.
reads() {
	cp "$1" nameless
	tar cf wrapped.tar nameless
	for input in "$1" nameless wrapped.tar; do
		records -- "$input" | cmp - "$2"
	done
	records -- - < <(cat "$1") | cmp - "$2"
}

# is_refused_as WHAT FILE: in the same places, and compressed.
is_refused_as() {
	tar cf wrapped.tar "$2"
	gzip <"$2" >wrapped.gz
	for input in "$2" wrapped.tar wrapped.gz -; do
		run -1 records -- "$input" < <(cat "$2")
		contains "$output" "${input/#-/standard input}" "$1"
	done
	records --format bytes -- "$2" | cmp - "$2"
	records --raw -- "$2" | cmp -n "$(wc -c <"$2")" - "$2"
}

@test ".Z, lzma, lzip and 7z are decoded" {
	for count in 0 1 30000; do
		seq $count >plain
		compress -cf plain >in.Z
		lzma <plain >in.lzma
		lzip <plain >in.lz
		rm -f in.7z
		7zz a in.7z plain >/dev/null
		for file in in.*; do reads "$file" plain; done
	done
	mr-master -s 10K -r 'wc -l' in.* | gives 120000
	tar c plain | compress >in.tar.Z
	reads in.tar.Z plain
	cat in.lz in.lz | mr-master -r 'wc -l' | gives 60000
}

@test "lzma, lzip and 7z that are cut, damaged or joined are errors" {
	seq 300 >plain
	lzma <plain >in.lzma
	lzip <plain >in.lz
	7zz a in.7z plain >/dev/null
	for file in in.lzma in.lz in.7z; do
		head -c -1 $file >shorter
		refused shorter
		{ cat $file && echo garbage; } >longer
		refused longer
		cp $file damaged
		printf XX | dd of=damaged bs=1 seek=100 conv=notrunc status=none
		refused damaged
	done
	cat in.7z in.7z >joined
	refused joined
	7zz a -psecret secret.7z plain >/dev/null
	refused secret.7z
	contains "$(<refused.err)" encrypted
}

@test "the parts that mr-streaming compresses are read as their text" {
	seq 100000 | sed 's/$/\tx/' | sort >long
	printf 'a\tb\n' >short
	for codec in Default Snappy Lz4; do
		for text in long short; do
			mr-streaming -D mapreduce.output.fileoutputformat.compress=true \
				-D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.${codec}Codec \
				-numReduceTasks 3 -input $text -output $codec-$text -mapper cat -reducer cat
			mr-master -s 100K $codec-$text | cmp - $text
			cat $codec-$text/part-* | mr-master | cmp - $text
		done
		part=$(echo $codec-long/part-00000.*)
		truncate -s -1 "$part"
		refused "$part"
	done
}

@test "a zip file after a program is read, and after other bytes is refused" {
	seq 5000 >plain
	zip -q plain.zip plain
	printf '#!/bin/sh\nexec unzip archive\n' | cat - plain.zip >script
	cat "$BUILD/bin/mr-cat" plain.zip >program
	cp program adjusted
	zip -qA adjusted
	for file in script program adjusted; do
		mr-master -R 0 $file | cmp - plain
	done
	fails 1 mr-master < <(cat script)
	contains "${stderr:?}" 'zip archive with other bytes before it'
	cat plain plain.zip >log
	is_refused_as 'zip archive with other bytes before it' log
}

@test "formats that hold no lines are refused, saying what they are" {
	local what start
	while IFS=: read -r what start; do
		{ printf %b "$start" && seq 100; } >in
		is_refused_as "$what" in
	done <<-'EOF'
		Parquet:PAR1\x15\x04\x15\x10
		ORC:ORC\n\x0b\n\x03\0\0\0\x12\x04
		Avro:Obj\x01\x04\x16avro.schema
		SequenceFile:SEQ\x06\x19org.apache.hadoop.io.Text
		lzop:\x89LZO\0\r\n\x1a\n
		snappy:\xff\x06\0\0sNaPpY
		BAM:BAM\x01\x2a\0\0\0@HD
		RAR:Rar!\x1a\x07\x01\0
	EOF
	python3 -c 'import sqlite3; sqlite3.connect("db").execute("create table t (a)")'
	is_refused_as SQLite db
	mkdir xl
	echo '<workbook/>' | tee '[Content_Types].xml' >xl/workbook.xml
	zip -qr book.xlsx ./*.xml xl
	is_refused_as Excel book.xlsx
	echo ORCwordword >table.orc
	fails 1 mr-master table.orc
	printf '\x1b\x05\0\x80a\nb\x03' >words.br
	fails 1 mr-master words.br
	contains "$stderr" words.br Brotli
}

@test "a job fails on such a file or leaves it out by name, and can still ship a workbook" {
	python3 -c 'import sqlite3; sqlite3.connect("db").execute("create table t (a)")'
	echo a >a
	fails 1 mr-master -a count a db
	contains "$stderr" 'db: it is an SQLite database' '--format bytes'
	mr-master --skip-bad-files 1 a db | gives a
	fails 5 mr-streaming -input db -output out -mapper cat
	contains "$stderr" SQLite
	echo types >'[Content_Types].xml'
	zip -q book.xlsx ./*.xml
	mr-master --archive 'book.xlsx#book' -m 'cat book/*' a | gives types
}

@test "text that starts like one of them is text, and so is text with such a name" {
	for text in 'PAR1\tgene' 'ORC\nORCA' 'SEQ\tID' 'Obj\x01Hive' 'BAM\x01mark' 'x\x01y' 'x^2' 'x\xda\xa9' 'LZIP\x01ab' \
		'MZ,Mozambique' '%PDF-1.4' '7z' ']' 'SQLite format 3' 'GIF89a' '07070100' '#!/bin/sh' '\0\0\0a\0\0\0b\0\0\0c'; do
		printf '%b\n' "$text" >in
		records -- in | cmp - in
		records -- - < <(cat in) | cmp - in
	done
	echo text | tee a.{parquet,snappy,lzma,br} >a.deflate
	mr-master -a count a.* | gives "text${TAB}5"
	printf 'PAR1\0ORC\0' | mr-master -z | cmp - <(printf 'ORC\0PAR1\0')
}

@test "a byte order mark wins over --encoding" {
	printf 'caf\xe9\n' >latin1
	printf '\xef\xbb\xbfcaf\xc3\xa9\n' >utf-8
	iconv -f ISO-8859-1 -t UTF-16 latin1 >utf-16
	mr-master --encoding latin1 -a count latin1 utf-8 utf-16 - < <(gzip <utf-8) | gives "café${TAB}4"
	mr-master --encoding utf-16be -a count utf-8 utf-16 | gives "café${TAB}2"
}

@test "UTF-16 with no mark is refused, with the option that reads it" {
	for encoding in UTF-16LE UTF-16BE; do
		printf 'Oslo\t1\nRome\t2\n' | iconv -t $encoding >in
		fails 1 mr-master -a count in
		contains "$stderr" "--encoding $encoding"
		mr-master --encoding $encoding in | gives $'Oslo\t1\nRome\t2'
	done
	printf '%s\0' {a..z} | mr-master -z -r 'wc -c' | tr -d '\0' | gives 52
}
