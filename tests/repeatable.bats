#!/usr/bin/env bats
# Compressed output has the same bytes on every run and every machine.

load common

@test "gzip output has the bytes that it has on any other CPU" {
	seq 300000 | awk '{ print "/item-" $1 * 7919 % 100003 "\t" $1 }' >in
	mr-master --compress gzip in >out.gz
	gzip -dc out.gz | cmp - <(sort -s -k1,1 in)
	cksum <out.gz | gives '3658912654 1583284'
}

@test "gzip output holds any bytes: random, all alike, skewed, far apart, or few" {
	python3 - <<-'EOF'
		import random
		r = random.Random(1)
		far = r.randbytes(32768)
		shapes = {
		    "random": r.randbytes(200000),
		    "alike": b"a" * 200000,
		    "skewed": bytes(min(int(r.expovariate(0.05)), 255) for _ in range(200000)),
		    "at-the-limit": far + far,
		    "past-the-limit": far + b"xy" + far,
		    "lengths": b"".join(far[:n] + r.randbytes(2) for n in range(300)),
		}
		shapes.update((f"few-{n}", b"ab" * n) for n in (0, 1, 7, 8, 9, 10, 11, 40, 137))
		for name, data in shapes.items():
		    open(name + ".in", "wb").write((data + b"\n").replace(b"\r", b"r"))
	EOF
	for file in *.in; do
		mr-master -R 0 --raw --compress gzip "$file" >"$file.gz"
		gzip -dc "$file.gz" | cmp - "$file"
		mr-master -R 0 "$file.gz" | cmp - "$file"
	done
	(($(wc -c <random.in.gz) < 200200 && $(wc -c <alike.in.gz) < 2000))
}

@test "no codec's bytes depend on how the reducer's output arrives" {
	seq 200000 >in
	local codec size
	for codec in gzip zstd; do
		mr-master --compress $codec -r cat in >whole
		mr-master --compress $codec -r 'dd bs=777 status=none' -j 1 -s 300K in | cmp - whole
	done
	for codec in Default Gzip BZip2 Snappy Lz4 ZStandard; do
		for size in 777 1M; do
			mr-streaming -D mapreduce.output.fileoutputformat.compress=true \
				-D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.${codec}Codec \
				-input in -output $codec$size -mapper cat -reducer "dd bs=$size status=none"
		done
		cmp ${codec}777/part-* ${codec}1M/part-*
	done
}
