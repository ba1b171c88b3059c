#!/usr/bin/env bash
# Runs the three MPI commands on three hosts, and checks their files against those of one process.
# Then it cuts one host off during each command, and checks that the job resumes on the other two.
#
# The hosts are network namespaces of this machine, whose links are delayed. Run it as root, with fastlife
# and MPICH's mpiexec on the PATH, and with Debian's iproute2, vde-switch and vde-wirefilter.
#
#     bench/three_hosts.sh [DELAY_MILLISECONDS_ON_EACH_LINK]
set -euo pipefail
delay=${1:-2}
work=$(mktemp -d)
network=fastlife-$$
hosts=(10.77.0.1 10.77.0.2 10.77.0.3)

clean_up() {
    for space in "$network" "${hosts[@]/#/$network-}"; do
        ip netns pids "$space" | xargs -r kill -KILL || true
        ip netns delete "$space" || true
    done 2>/dev/null
    rm -rf "$work"
}
trap clean_up EXIT

# Each host's link goes through two taps, between which wirefilter holds every packet back.
switch() { ip netns exec "$network" "$@"; }
ip netns add "$network"
switch ip link add between up type bridge
for n in 0 1 2; do
    space=$network-${hosts[n]}
    ip netns add "$space"
    switch ip link add "own$n" up type bridge
    switch ip link add "link$n" up master "own$n" type veth peer name eth0 netns "$space"
    for tap in "near$n:own$n" "far$n:between"; do
        switch ip tuntap add "${tap%:*}" mode tap
        switch ip link set "${tap%:*}" up master "${tap#*:}"
    done
    switch vde_switch --daemon --hub --tap "near$n" --sock "$work/hub$n" </dev/null >"$work/log" 2>&1
    switch setsid -f sh -c "sleep infinity | wirefilter -v $work/hub$n:tap://far$n -d $delay" </dev/null >"$work/log" 2>&1
    ip -n "$space" address add "${hosts[n]}/24" dev eth0
    ip -n "$space" link set eth0 up
    ip -n "$space" link set lo up
done

# mpiexec calls this in place of ssh.
cat >"$work/enter" <<END
#!/bin/sh
[ "\$1" = -x ] && shift
host=\$1
shift
exec ip netns exec $network-\$host unshare --uts sh -c "hostname \$host; exec \$*"
END
chmod +x "$work/enter"

# on_hosts COUNT ARGUMENTS...: runs fastlife with a rank on each of the first COUNT hosts, and only TCP between them.
on_hosts() {
    local listed=("${hosts[@]:0:$1}")
    shift
    ip netns exec "$network-${hosts[0]}" env MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp \
        timeout -k 5 "${patience:-600}" mpiexec -launcher ssh -launcher-exec "$work/enter" -iface eth0 \
        -hosts "$(IFS=,; echo "${listed[*]}")" fastlife "$@" --threads 1 --mpi </dev/null >/dev/null
}
received() { switch cat "/sys/class/net/link$1/statistics/tx_bytes"; }
since() { awk "BEGIN { printf \"%.1f s\", $EPOCHREALTIME - $1 }"; }

# check NAME FILE_THAT_SHOWS_PROGRESS SECONDS_UNTIL_THE_CUT_JOB_IS_KILLED ARGUMENTS...
check() {
    local name=$1 progress=$2 limit=$3 start before
    shift 3
    mkdir "$work/$name" "$work/$name"/{alone,shared,cut}
    cd "$work/$name/alone" && start=$EPOCHREALTIME
    fastlife "$@" --threads 1 >/dev/null
    echo "$name: one process took $(since "$start")"

    cd ../shared && start=$EPOCHREALTIME && before=$(received 2)
    on_hosts 3 "$@"
    diff -r -x '*.npz' ../alone .
    echo "$name: three hosts took $(since "$start") and wrote the same files; the third received $(($(received 2) - before)) bytes"

    cd ../cut
    patience=$limit on_hosts 3 "$@" &
    until [ "$(stat -c %s "$progress" 2>/dev/null || echo 0)" -gt 500 ] || ! kill -0 $!; do sleep 0.05; done
    switch ip link set link2 down
    start=$EPOCHREALTIME
    wait $! && status=0 || status=$?
    echo "$name: the job ended $(since "$start") after the cut, with status $status"
    ip netns pids "$network-${hosts[2]}" | xargs -r kill -KILL
    switch ip link set link2 up
    on_hosts 2 "$@"
    diff -r -x '*.npz' ../alone .
    echo "$name: two hosts resumed the job and wrote the same files"
}

check sweep rows.csv 120 sweep --size 64 --update 0.85,0.9 --count 1000 -g 1000 -o rows.csv --series means.csv --series-every log
check census found.csv 120 census --soups 80000 --root hosts -o found.csv
check run job.npz 20 run soup --size 8192 --seed 1 -r B34/S34 --boundary wrap --to 12000 --checkpoint job.npz --every 2000 -o end.npy
