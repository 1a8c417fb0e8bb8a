# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # commands are expanded by the job; bats sets variables
# A world of its own for each test: the host "head" at 10.77.0.1, and a, b and c on its bridge.
# Nothing in it can reach the outside, and all in it ends with it.

SERVERS=$ROOT/build/servers
HOSTS=(a b c)
MASTER=head:7000

needs_namespaces() {
	unshare --net --mount --pid --fork true 2>/dev/null || skip 'needs the privilege to make namespaces'
}

# needs PROGRAM...: each is on PATH, or among the servers that make deps check has unpacked.
needs() {
	local program
	for program; do
		PATH=$PATH:/usr/sbin:$SERVERS/usr/sbin:$SERVERS/seaweedfs/bin command -v "$program" >/dev/null ||
			skip "needs $program"
	done
}

# world COMMAND...: run it on the head.
world() {
	nsenter --target "$WORLD" --net --mount --uts --pid --wdns="$PWD" "$@"
}

# nsenter would stop itself with a child that is stopped, so timeout stands between them.
on() {
	world timeout --foreground 0 on-host "$@"
}

# make_world DIR [HOST...]
make_world() {
	needs_namespaces
	export DISKS=$1/disks COMMON=$1/common PATH=$PATH:$ROOT/tests/tools:/usr/sbin
	mkdir -p "$COMMON" "$1/etc"
	cp /etc/passwd "$1/etc"
	grep -q ^sshd: /etc/passwd || echo 'sshd:x:64000:65534::/run/sshd:/bin/false' >>"$1/etc/passwd"
	printf '%s\n' '127.0.0.1 localhost' '10.77.0.1 head' >"$1/etc/hosts"
	unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash -ec '
		etc=$1 servers=$2 number=1
		[[ ! -d $servers/usr ]] || mount -t overlay -o "lowerdir=$servers/usr:/usr" overlay /usr
		mount -t tmpfs tmpfs /run
		mount --bind "$etc/hosts" /etc/hosts
		mount --bind "$etc/passwd" /etc/passwd
		hostname head
		printf "%s\n" "link set lo up" "link add hub type bridge" "addr add 10.77.0.1/24 dev hub" \
			"link set hub up" | ip -batch -
		for host in "${@:3}"; do
			number=$((number + 1))
			mkdir -p "$DISKS/$host"/{scratch,work}
			echo "10.77.0.$number $host" >>/etc/hosts
			printf "%s\n" "netns add $host" "link add to-$host type veth peer name eth0 netns $host" \
				"link set to-$host master hub up" | ip -batch -
			printf "%s\n" "link set lo up" "addr add 10.77.0.$number/24 dev eth0" "link set eth0 up" |
				ip -n "$host" -batch -
		done
		touch "$COMMON/made"
		while :; do sleep 1000 & wait; done' - "$1/etc" "$SERVERS" "${@:2}" 3>&- &
	export WORLD_PARENT=$!
	disown
	await test -e "$COMMON/made"
	WORLD=$(pgrep -P "$WORLD_PARENT")
	export WORLD
}

end_world() {
	[[ -n ${WORLD_PARENT:-} ]] || return 0
	kill -KILL "$WORLD_PARENT"
	await test ! -e "/proc/${WORLD:-0}/ns/net"
}

# What a test of hosts starts with: the world, a key, and some input with its sorted lines.
make_cluster() {
	make_world "$BATS_TEST_TMPDIR" "${HOSTS[@]}"
	KEY=$COMMON/key
	(umask 077 && head -c 32 /dev/urandom >"$KEY")
	seq 20000 | awk '{ print $1 % 97 "\t" $1 }' >in
	sort -s -t "$TAB" -k1,1 in >sorted
	# Pieces of commands: note a start and its host, and wait for the file "go".
	NOTE="echo \"\$MR_TASK.\$MR_ATTEMPT \$(hostname)\" >>$COMMON/starts"
	WAIT="until [ -e $COMMON/go ]; do sleep 0.02; done"
	declare -gA workers=()
}

# start_worker HOST [OPTION...]: its standard error goes to HOST.err.
start_worker() {
	on "$1" mr-worker --key-file "$KEY" -j 1 -S 256M "${@:2}" "$MASTER" 2>>"$1.err" 3>&- &
	workers[$1]=$!
}

# start_job OPTION...: in the background, on the head.
start_job() {
	world mr-master "$@" >stdout 2>stderr 3>&- &
	master=$!
}

# listen OPTION...: the same, for workers that are started by hand.
listen() {
	start_job --listen "$MASTER" --key-file "$KEY" -j 0 "$@"
}

# exits PID STATUS
exits() {
	local status=0
	wait "$1" 2>/dev/null || status=$?
	equal "$status" "$2" || {
		tail -n 20 stderr ./*.err 2>/dev/null
		return 1
	}
}

go() {
	touch "$COMMON/go"
}

# started PATTERN [N]: have so many attempts noted a start that matches?
started() {
	(($(grep -csE "$1" "$COMMON/starts" || :) + 0 >= ${2:-1}))
}

# host_of ATTEMPT
host_of() {
	awk -v attempt="$1" '$1 == attempt { print $2 }' "$COMMON/starts"
}

said() {
	grep -qsE "$1" stderr
}

# holds HOST [N]: has it so many maps' outputs?
holds() {
	(($(find "$DISKS/$1/scratch" -name '*.segment' -size +0 2>/dev/null | wc -l) >= ${2:-1}))
}

# signal_host SIGNAL HOST [NAME]: signal the processes of mr on it, or those of that name.
signal_host() {
	world bash -c 'pid=$(ip netns pids "$2" | head -1); pkill "-$1" --ns "$pid" --nslist net "$3"' \
		- "$1" "$2" "${3:-^mr-}"
}

# cut_off HOST [OTHER]: drop all that it sends and is sent, or only what passes between the two.
cut_off() {
	local address=0.0.0.0/0
	[[ -z ${2:-} ]] || address=$(world getent hosts "$2" | cut -d' ' -f1)
	on "$1" nft -f - <<-END
		table ip cut {
			chain in { type filter hook input priority 0; iif eth0 ip saddr $address drop; }
			chain out { type filter hook output priority 0; oif eth0 ip daddr $address drop; }
		}
	END
}

reconnect() {
	on "$1" nft delete table ip cut
}

no_process_is_left() {
	! world pgrep '^(mr-.*|ssh|srun|salloc|rclone)$' >/dev/null
}

# No process and no file, on any host, but the cache of shipped files.
cluster_is_clean() {
	await no_process_is_left
	equal "$(find "$TMPDIR" "$DISKS"/*/scratch -mindepth 1 -name 'mr-cache-*' -prune -o -print)" ''
}
