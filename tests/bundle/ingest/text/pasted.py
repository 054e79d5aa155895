"""Texts that several tests read, and functions that summarize a Bundle for assertions."""

POD = """\
Name:             web-6b7c9d5f4-x2x8k
Namespace:        shop
Priority:         0
Service Account:  web
Node:             node2/10.0.0.12
Start Time:       Tue, 03 Mar 2026 10:00:00 +0100
Labels:           app=web
                  tier=front
Annotations:      note: first
Status:           Running
IP:               10.42.1.7
Controlled By:    ReplicaSet/web-6b7c9d5f4
Init Containers:
  migrate:
    Image:          registry.example.com/migrate:3
    State:          Terminated
      Reason:       Completed
      Exit Code:    0
    Ready:          True
    Restart Count:  0
    Environment:    <none>
    Mounts:         <none>
Containers:
  web:
    Container ID:  containerd://0a1b
    Image:         registry.example.com/web:1.4
    Ports:         8080/TCP, 9090/UDP
    Host Ports:    0/TCP, 9090/UDP
    Command:
      /bin/web
      --fail-on=no space left on device
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
      Started:      Tue, 03 Mar 2026 10:04:00 +0100
      Finished:     Tue, 03 Mar 2026 10:05:00 +0100
    Ready:          False
    Restart Count:  6
    Limits:
      memory:  64Mi
    Liveness:  http-get https://:admin/healthz delay=5s timeout=1s period=10s #success=1 #failure=3
    Environment Variables from:
      settings  ConfigMap with prefix 'WEB_'  Optional: true
    Environment:
      MODE:    fast
      DB_KEY:  <set to the key 'key' in secret 'db'>  Optional: false
      POD:     web-6b7c9d5f4-x2x8k (v1:metadata.name)
    Mounts:
      /data from data (ro,path="web")
Conditions:
  Type              Status
  Ready             False
  PodScheduled      True
Volumes:
  data:
    Type:       PersistentVolumeClaim (a reference to a PersistentVolumeClaim in the same namespace)
    ClaimName:  web-data
    ReadOnly:   false
QoS Class:       Burstable
Node-Selectors:  disk=ssd
Tolerations:     dedicated=web:NoSchedule
                 node.kubernetes.io/not-ready:NoExecute op=Exists for 300s
Events:
  Type     Reason   Age                From     Message
  ----     ------   ----               ----     -------
  Warning  BackOff  20s (x9 over 5m)   kubelet  Back-off restarting failed container web in pod web-6b7c9d5f4-x2x8k_shop(1f)
"""

PODS = """\
$ kubectl get pods -n shop -o wide
NAME                  READY   STATUS             RESTARTS      AGE   IP          NODE     NOMINATED NODE   READINESS GATES
web-6b7c9d5f4-x2x8k   0/1     CrashLoopBackOff   6 (20s ago)   5m    10.42.1.7   node2    <none>           <none>
db-0                  0/1     Pending            0             2d    <none>      <none>   <none>           <none>
"""

STATUS = """\
root@node1:~# systemctl status k3s
● k3s.service - Lightweight Kubernetes
     Loaded: loaded (/etc/systemd/system/k3s.service; enabled; preset: enabled)
     Active: activating (auto-restart) (Result: exit-code) since Tue 2026-03-03 04:00:00 CST; 1min 5s ago
    Process: 80 ExecCondition=/bin/sh -c echo "Error: only a check" (code=exited, status=0/SUCCESS)
   Main PID: 81 (code=exited, status=2)
     CGroup: /system.slice/k3s.service
             └─90 /usr/bin/containerd-shim

Mar 03 03:59:59 node1 k3s[81]: time="2026-03-03T03:59:59-06:00" level=fatal msg="no route to host"
Mar 03 04:00:00 node1 systemd[1]: k3s.service: Failed with result 'exit-code'.
"""

MANIFEST = """\
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  selector:
    app: web
"""

TICKET = f"Our shop is down, and I don't know why.\n\n{PODS}\nThe pod looks like this:\n{POD}\n{STATUS}\n{MANIFEST}"


def scanned(bundle):
    """Each line that signatures would see in a log: its number, the kind of its source, and its text."""
    return sorted((number, log.source.kind, text) for log in bundle.logs for number, text in log.lines())


def kinds_of_lines(bundle):
    return {number: kind for number, kind, _ in scanned(bundle)}
