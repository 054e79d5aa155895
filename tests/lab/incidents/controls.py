"""Something happened, and all is well now."""

import time

from tests.lab.incidents.incident import control
from tests.lab.shop.objects import POSTGRES, PSQL, deployment, every_minute, job, worker

HEALTHY = "Every pod is ready, and every visit of the last minute was served."


@control(HEALTHY)
def finished_upgrade(shop):
    """None: a Helm upgrade changed the API's image and a setting, and has rolled out."""
    shop.install()
    yield
    shop.upgrade(api={"tag": "1.4.1", "settings": {"FRAUD_CHECK_MS": "2"}})
    shop.wait_for("api")


@control(HEALTHY)
def rolled_back(shop):
    """None: a faulty release failed orders, and Helm has rolled it back."""
    shop.install()
    yield
    shop.upgrade(api={"tag": "1.5.0"})
    shop.wait_until_failing()
    shop.helm("rollback", "shop")
    shop.wait_for("api")


@control(f"{HEALTHY} The errors in the logs ended before that.")
def repaired_outage(shop):
    """None: Redis was scaled to zero by mistake, and is back."""
    shop.install()
    yield
    shop.kubectl("scale", "deployment/cache", "--replicas=0")
    shop.wait_until_failing()
    shop.kubectl("scale", "deployment/cache", "--replicas=1")


@control(f"{HEALTHY} The failed logins ended with the API's restart.")
def password_rotated(shop):
    """None: the password was changed in PostgreSQL and in the Secret, and the API was restarted."""
    shop.install()
    yield
    shop.kubectl(
        "exec", "db-0", "--", "psql", "-U", "postgres", "-c", "ALTER ROLE shop PASSWORD 'canary-second-password'"
    )
    shop.patch("secret/db-login", stringData={"password": "canary-second-password"})
    shop.restart("api")
    shop.wait_for("api")


@control(f"{HEALTHY} PostgreSQL logged a shutdown and a start.")
def database_restarted(shop):
    """None: the database's pod was replaced, the API logged errors meanwhile, and both have recovered."""
    shop.install()
    yield
    shop.kubectl("delete", "pod/db-0")


@control(f"{HEALTHY} Every Job is complete.")
def routine_work(shop):
    """None: a migration has finished, a CronJob runs, a worker ships orders, and the API was scaled up."""
    shop.install(worker(), api={"settings": {"QUEUE": "orders"}})
    yield
    shop.apply(
        job("migrate", POSTGRES, f"{PSQL} -c 'CREATE INDEX ON orders (placed)'"),
        every_minute("count-orders", POSTGRES, f"{PSQL} -c 'SELECT count(*) FROM orders'"),
    )
    shop.kubectl("scale", "deployment/api", "--replicas=3")


@control(f"{HEALTHY} The only errors are 404 answers to the scanner.")
def scanner_gets_404(shop):
    """None: a security scanner asks for pages that do not exist, and is rightly refused."""
    shop.install()
    yield
    paths = "wp-login.php .git/config api/admin api/debug"
    script = f"""while sleep 4; do for path in {paths}; do
        wget -q -O /dev/null http://web/$path 2>/dev/null || echo "checked /$path: not exposed"; done; done"""
    shop.apply(deployment("scanner", "lab.test/busybox:1", script))


@control(f"{HEALTHY} node2 takes pods again.", alone=True)
def node_drained_and_returned(shop):
    """None: node2 was drained, its kubelet and containerd were restarted, and it was uncordoned."""
    shop.install()
    yield
    shop.kubectl("drain", "node2")
    shop.lab.ssh("node2", "systemctl restart containerd kubelet")
    time.sleep(10)
    shop.kubectl("uncordon", "node2")
    shop.restart("web")
    shop.wait_for("web")
