#!/bin/sh
# A Kubernetes of one node, inside a sandbox. Its argument is a folder that holds `key.pem`,
# `tokens.csv` and `kubeconfig`, and that gets each program's log.
set -eu
cd "$1"
address=10.99.0.1

start() {
    "$@" >"$1.log" 2>&1 &
}

# The API server and the kubelet want an address that is not loopback. This one leads nowhere.
ip link add node type bridge
ip address add $address/24 dev node
ip link set node up
ip route add default dev node

# The kubelet insists on kernel settings that belong to the whole host, so it is shown copies.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
done
[ -e /dev/kmsg ] || ln -s /dev/null /dev/kmsg
mount --make-rshared /
mount --make-rshared /var/lib

mkdir -p /etc/cni/net.d /etc/containerd
cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true
resolvConf: ""
clusterDNS: [$address]
clusterDomain: cluster.local
END

start containerd
start etcd --data-dir=/var/lib/etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$address \
    --cert-dir=/var/lib/certificates --token-auth-file=tokens.csv --authorization-mode=RBAC \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=key.pem \
    --service-account-signing-key-file=key.pem --service-cluster-ip-range=10.96.0.0/24 \
    --allow-privileged
until kubectl --kubeconfig=kubeconfig get --raw=/readyz >/dev/null 2>&1; do sleep 1; done
start kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false
start kube-scheduler --kubeconfig=kubeconfig --leader-elect=false
start kubelet --kubeconfig=kubeconfig --config=kubelet.yaml --node-ip=$address
start kube-proxy --kubeconfig=kubeconfig --conntrack-max-per-core=0 --oom-score-adj=0 \
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
wait
