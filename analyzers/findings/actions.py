"""The steps of a remedy that change, restart or destroy something: what each loses, what to check, what to back up.

The first row that matches a step describes that step, so a special case comes before its general case.
"""

from typing import Literal, NamedTuple

#: `changes` can be undone. `restarts` interrupts a service. `deletes` can be undone only from a backup. `destroys`
#: loses data.
Effect = Literal["changes", "restarts", "deletes", "destroys"]


class Action(NamedTuple):
    effect: Effect
    #: Completes "The next step ...".
    does: str
    #: Regular expressions, for a command and for a sentence. In a command, `kubectl` comes directly before its verb.
    command: str = ""
    prose: str = ""
    #: Completes "First check that ...".
    check: str = ""
    #: An instruction that completes "First ...". `{save}` is the command that saves the object which the step names.
    backup: str = ""


_DELETE = r"(?:delete|remove|wipe|erase|empty|clear|clean|re-?create|deleting|removing|wiping)"
# A few words, within one clause.
_THEN = r"(?: that)?(?: (?!and\b|or\b|from\b|in\b|of\b|on\b|with\b|to\b|that\b)[^\s,;]+){0,4}? "
# The noun must end here: "the claim's selector" is not a claim.
_END = r"(?![\w'/-]| name| mount| attachment)"
_KIND = r"kubectl delete (?:\S+,)?"
_ETCD_SNAPSHOT = "take an etcd snapshot (`etcdctl snapshot save FILE`; on k3s and RKE2, `etcd-snapshot save`)"
_COPY_VOLUME = "take a snapshot or a copy of the volume"
_SAVE = "save the object with `{save}`"

ACTIONS = (
    Action(
        "destroys",
        "erases the node's cluster state. On a control-plane node, it also erases the etcd data and the keys",
        r"kubeadm reset|(?:k3s|rke2)(?:-agent)?-uninstall|rke remove|kk delete|(?:kind|minikube|k3d cluster) delete"
        r"|(?:microk8s|k0s|talosctl) reset",
        r"\breset (?:the|this|that) (?:node|host|one|cluster)|\breset (?:it )?and (?:re)?(?:join|run|init)",
        "the node holds no etcd member or local volume that you need",
        "copy /etc/kubernetes and /var/lib/etcd (on k3s and RKE2, /var/lib/rancher)",
    ),
    Action(
        "destroys",
        "replaces the cluster's datastore. Every change that is not in the chosen copy is lost",
        r"snapshot[ -]restore|--cluster-reset|--force-new-cluster",
        r"--cluster-reset|--force-new-cluster|\brestore (?:an? |the )?etcd (?:snapshot|backup)",
        "the other etcd members are stopped and cannot be recovered",
        "copy each member's data directory",
    ),
    Action(
        "destroys",
        "erases data from the cluster's datastore",
        r"etcdctl (?:\S+ )*del\b|rm .*(?:/var/lib/etcd|server/db)(?!/reset-flag)",
        rf"\b{_DELETE}{_THEN}\S*(?:/var/lib/etcd|server/db)(?!/reset-flag)",
        "the other etcd members are healthy (`etcdctl endpoint health --cluster`)",
        _ETCD_SNAPSHOT,
    ),
    Action(
        "deletes",
        "removes a voting member from etcd",
        r"etcdctl (?:\S+ )*member remove",
        r"\bremove (?:the |that )?(?:stale|etcd) members?\b",
        "the other members have a quorum (`etcdctl endpoint health --cluster`)",
        _ETCD_SNAPSHOT,
    ),
    Action(
        "restarts",
        "moves this node's copy of the cluster's datastore, so the node stops using that copy",
        r"\bmv \S*(?:/var/lib/etcd|server/db)(?!/reset-flag)",
        r"\b(?:move|rename) (?:\S+ ){0,2}\S*(?:/var/lib/etcd|server/db)(?!/reset-flag)",
        "other etcd members hold the data and have a quorum, or that this node never ran a cluster",
    ),
    Action("deletes", "deletes etcd's old revisions", r"etcdctl (?:\S+ )*(?:compact|defrag)", backup=_ETCD_SNAPSHOT),
    Action(
        "destroys",
        "deletes every resource of that kind, in all namespaces",
        rf"{_KIND}(?:crds?|customresourcedefinitions?)\b",
        rf"\b{_DELETE}{_THEN}(?:CRD|CustomResourceDefinition)s?{_END}",
        "`kubectl get KIND -A` lists nothing that you need",
        "save the resources with `kubectl get KIND -A -o yaml > before.yaml`",
    ),
    Action(
        "destroys",
        "deletes everything in the namespace, including its volume claims",
        rf"{_KIND}(?:ns|namespaces?)\b",
        rf"\b(?:delete|re-?create) (?:the|this|that) namespace{_END}",
        "the namespace holds nothing that you need",
        "back up its objects and volumes",
    ),
    Action(
        "deletes",
        "deletes a claim",
        prose=rf"\b{_DELETE}{_THEN}pending claims?{_END}",
        check="the claim is still Pending, so that it holds no data",
        backup="save its manifest",
    ),
    Action(
        "destroys",
        "can erase a volume's data",
        rf"{_KIND}(?:pvc?|persistentvolume(?:claim)?s?|volumes?\.longhorn\.io|cephcluster)\b"
        r"|docker volume (?:rm|prune)",
        rf"\b{_DELETE}{_THEN}(?:claim|PVC|PV|PersistentVolume(?:Claim)?|volume|CephCluster)s?{_END}",
        "the PersistentVolume's reclaim policy is Retain, or that its data is not needed",
        _COPY_VOLUME,
    ),
    # `fit_to_kind` saves a single pod as pod.yaml. Any other file may hold objects of any kind.
    Action(
        "restarts",
        "deletes the pod and creates it again from the file. The pod loses its emptyDir data",
        r"kubectl replace --force -f pod\.yaml$",
    ),
    Action(
        "destroys",
        "can delete every object in the manifest. Deleting a claim, a volume, a namespace or a CRD erases data",
        r"kubectl (?:(?:replace|apply) .*--force(?!-|=false)|delete (?:\S+ )*(?:-[fk]|--filename|--kustomize)\b)",
        check="the manifest holds no object of those kinds",
        backup="save the objects with `kubectl get -f MANIFEST -o yaml > before.yaml`",
    ),
    Action(
        "destroys",
        "erases a disk",
        r"\b(?:wipefs .*-a|sgdisk .*(?:--zap|-Z)|blkdiscard|mkfs|dd .*of=|(?:lv|vg|pv)remove|ceph-volume .*zap)",
        rf"\b(?:wipe|erase|(?:re)?format){_THEN}(?:disk|device|drive)s?{_END}",
        "the device is the right one and holds nothing that you need (`lsblk -f`)",
        "copy its data",
    ),
    Action(
        "destroys",
        "discards an OSD's copy of the data",
        r"ceph osd (?:purge|destroy|rm|lost)\b",
        r"\bpurge (?:the|that|this) OSD",
        "`ceph osd safe-to-destroy ID` reports that the OSD is safe to destroy",
        "keep the old disk until Ceph is healthy",
    ),
    Action(
        "deletes",
        "removes all other monitors from the Ceph cluster",
        r"mons restore-quorum",
        check="the other monitors cannot be recovered",
        backup="copy each monitor's folder under dataDirHostPath",
    ),
    Action(
        "changes",
        "changes the Ceph cluster",
        r"ceph (?:osd (?:blocklist (?:add|rm)|out|set-\w+-ratio)|config set|mds repaired)\b|rbd feature disable",
    ),
    Action(
        "destroys",
        "lets the uninstall erase every Longhorn volume",
        r"kubectl (?:patch|edit) .*deleting-confirmation-flag",
        check="no volume holds data that you need",
        backup="back up the volumes to a target outside the cluster",
    ),
    Action(
        "destroys",
        "discards any data that it cannot repair",
        r"\b(?:e2fsck|fsck(?:\.\w+)?|xfs_repair)(?! -n)|redis-check-aof --fix|pg_resetwal|bluestore-tool repair"
        r"|ceph pg repair|force_boot|btrfs check .*--repair",
        r"\brun (?:fsck|xfs_repair)|innodb_force_recovery",
        "nothing is using the data",
        _COPY_VOLUME,
    ),
    Action(
        "destroys",
        "uninstalls the release and deletes its objects, which may include volume claims",
        r"helm (?:\S+ )*(?:uninstall|delete)\b",
        rf"\buninstall{_THEN}(?:release|chart){_END}",
        "`helm get manifest RELEASE` lists no claim or CRD that you need",
        "save `helm get values RELEASE`, and back up its volumes",
    ),
    Action(
        "destroys",
        "overwrites the present data with older data",
        prose=r"\brestore (?:from )?(?:an?|the|its) (?:last |latest )?(?:backup|snapshot)(?! into a new| to a new)",
        check="the backup is complete and recent enough",
        backup="copy the present data",
    ),
    Action(
        "destroys",
        "erases stored data",
        r"(?i:\b(?:drop (?:database|table)|truncate table|flushall|flushdb)\b)",
        rf"\b{_DELETE}{_THEN}(?:data|database|indices|snapshots?|backups?){_END}",
        "nobody needs the data",
        "copy the data elsewhere",
    ),
    Action(
        "deletes",
        "skips the clean-up that the finalizer waits for, and the deletion then completes",
        r"kubectl (?:patch|replace) .*finalize",
        rf"\b(?:remove|clear|delete){_THEN}finalizers?{_END}",
        "the finalizer's controller is permanently gone",
        _SAVE,
    ),
    Action(
        "deletes",
        "deletes the Pod object while its containers may still run. Two running copies can corrupt a volume",
        r"kubectl delete (?:pods?|po)\b.*(?:--force|--grace-period[= ]0)",
        check="the pod's containers have stopped or its node is powered off",
    ),
    Action(
        "deletes",
        "detaches the node's volumes by force, which corrupts a volume that is still in use",
        r"kubectl taint .*out-of-service\S*NoExecute(?!-)",
        r"\btaint it node\.kubernetes\.io/out-of-service",
        "the node is powered off",
    ),
    Action("restarts", "disconnects the volume of that iSCSI session", r"iscsiadm .*(?:--logout|-u\b)"),
    Action(
        "changes",
        "deletes failed pods with their logs",
        r"kubectl delete (?:pods?|po)\b.*status\.phase=+Failed",
    ),
    Action(
        "restarts",
        "replaces pods, which lose their emptyDir data",
        r"kubectl (?:delete (?:pods?|po)\b|rollout (?:restart|undo))",
        rf"\b(?:delete|re-?create){_THEN}pods?{_END}",
    ),
    Action(
        "deletes",
        "deletes the Node with its labels and pods. On k3s and RKE2, it also removes the node's etcd member",
        rf"{_KIND}(?:nodes?|no)\b",
        rf"\bdelete{_THEN}nodes?{_END}",
        "the node is drained or gone",
        "save the Node with `kubectl get node NAME -o yaml > before.yaml`",
    ),
    Action(
        "deletes",
        "deletes an object",
        r"kubectl delete\b",
        rf"\b(?:delete|re-?create){_THEN}(?:object|Secret|ConfigMap|Service|APIService|Ingress|StorageClass|StatefulSet"
        rf"|Deployment|DaemonSet|Job|\w*RoleBinding|VolumeAttachment|Certificate\w*|autoscaler|configuration)s?{_END}",
        backup=_SAVE,
    ),
    Action(
        "deletes",
        "deletes images or containers from the node",
        r"\b(?:crictl|docker|ctr|nerdctl|podman) (?:\S+ )*(?:rmi?|rmp|prune)\b|crio wipe",
        check="the images can be pulled again",
    ),
    Action("restarts", "stops all traffic on that interface", r"\bip link (?:delete|del\b|set \S+ down)"),
    Action(
        "deletes",
        "deletes files",
        r"(?:^|[ ;&|])(?:rm|shred|truncate) |\bfind .*-delete",
        rf"\b(?:delete|remove|empty|clear|truncate){_THEN}(?:/\w|(?:files?|folders?|director(?:y|ies)){_END})",
        backup="copy them elsewhere",
    ),
    Action(
        "deletes",
        "replaces certificates",
        r"kubeadm certs renew|certificate rotate|rke cert rotate|kk certs renew",
        backup="copy the certificate folder (/etc/kubernetes, or server/tls on k3s and RKE2)",
    ),
    Action(
        "restarts",
        "stops the node's pods",
        r"kubectl drain|^(?:sudo )?(?:reboot|shutdown)\b|systemctl reboot|(?:k3s|rke2)-killall",
        r"\b(?:reboot|drain)(?![\w-])",
        "the other nodes have room for these pods, and that etcd keeps its quorum",
    ),
    Action(
        "restarts",
        "interrupts the service that it stops or restarts",
        r"systemctl (?:restart|stop|(?:disable|mask) --now)|(?:docker|crictl) (?:restart|stop|kill)|snap restart"
        r"|\b(?:p?kill|umount) |kubectl scale .*--replicas[= ]0|rke up|kubeadm upgrade (?:apply|node)|nvidia-smi -r",
        r"\brestart(?![\w-])",
    ),
    Action(
        "restarts",
        "changes the pod template, which replaces the pods",
        r"kubectl (?!.* --local)(?:set (?:image|env|resources|serviceaccount)"
        r"|edit (?:deploy(?:ment)?|statefulset|sts|daemonset|ds)\b|patch .*\"template\")",
        backup=_SAVE,
    ),
    Action(
        "changes",
        "changes an object",
        r"kubectl (?:edit|patch|replace|set|label|annotate|taint|scale)\b(?!.* --local)",
        backup=_SAVE,
    ),
    Action(
        "restarts",
        "changes the release, which may replace its pods",
        r"helm (?:\S+ )*(?:upgrade|rollback|mapkubeapis)\b",
        backup="save `helm get values RELEASE`",
    ),
    Action("changes", "changes who may use the files", r"\b(?:chown|chmod|restorecon) -R"),
    Action(
        "changes",
        "changes a setting of the whole node",
        r"sysctl (?:-w|-p|--system)|setenforce|swapoff|ethtool -K|firewall-cmd .*--(?:add|remove)|ufw (?:allow|disable)"
        r"|iptables .*-[ADFIP]\b|nft flush|hostnamectl set|grubby --update|update-alternatives --(?:set|config)",
        backup="note the present value",
    ),
    # A command of any other program, recognized by its verb.
    Action(
        "destroys",
        "may erase data",
        r"^(?!kubectl|grep|echo)[\w./-]+ (?:[^\s'\"]+ ){0,4}?"
        r"(?:destroy|purge|wipe|erase|drop|reset|delete|uninstall)(?: |$)",
        check="you need nothing that the command removes",
        backup="back up that data",
    ),
)
