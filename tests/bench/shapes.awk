# Print so many bytes of lines of one shape. usage: mawk -v shape=NAME -v size=BYTES -f shapes.awk

function below(n) { return int(rand() * n) }
function word() { return sprintf("%c%c%x", 65 + 32 * below(2) + below(26), 97 + below(26), below(2 ^ 30)) }
function read(size) { return substr(bases, 1 + below(100), size) }

function repeated(text, size) {
	while (length(text) < size)
		text = text text
	return substr(text, 1, size)
}

function line(n) {
	if (shape == "urls") return "https://www.example.org/catalogue/2027/products/" below(40) "/item-" below(2 ^ 30) "\t" word()
	if (shape == "times") return sprintf("2027-01-%02dT%02d:%02d:%09.6fZ\t%s", 1 + below(3), below(24), below(60), 59 * rand(), filler)
	if (shape == "indented") return sprintf("%14s\t%s", word(), filler)
	if (shape == "long-keys") return substr(kilobyte, 1, 1000) word() "\t" n
	if (shape == "equal-keys") return "same\t" n filler
	if (shape == "hot-key") return (below(2) ? "hot" : word()) "\t" n filler
	if (shape == "sorted") return sprintf("%012d\t%s", n, filler)
	if (shape == "reversed") return sprintf("%012d\t%s", 1e9 - n, filler)
	if (shape == "short-lines") return sprintf("%c", 33 + below(90))
	if (shape == "long-lines") return word() "\t" megabyte
	if (shape == "typed") return sprintf("%d\t%.6e\t%d%s\t%d.%d.%d\t%s\t%s", below(2 ^ 30) - 2 ^ 29, rand() * 10 ^ below(20),
		1 + below(999), substr("KMG", 1 + below(3), 1), below(20), below(100), below(1000), word(), filler)
	if (shape == "wide") return repeated(below(900) + 100 "\t", 19 * 4) word()
	if (shape == "few-groups") return "g" below(10) "\t" below(1000)
	if (shape == "reals") return sprintf("g%d\t%.17f", below(10000), 1 + rand() * 1000)
	if (shape == "many-groups") return "g" (n * 7919) % 10000019 "\t" below(1000)
	if (shape == "fasta") return ">" n "\n" read(60) "\n" read(60) "\n" read(60) "\n" read(60) "\n" read(1 + below(60))
	if (shape == "fastq") return "@" n "\n" read(100) "\n+\n" substr(kilobyte, 1, 100)
}

BEGIN {
	srand(1)
	filler = repeated("-value", 40)
	kilobyte = repeated("/a/long/path", 1000)
	megabyte = repeated("text ", 1000000)
	for (n = 0; n < 200; n++)
		bases = bases substr("ACGT", 1 + below(4), 1)
	for (n = 0; size > 0; size -= length(text) + 1)
		print text = line(n++)
}
