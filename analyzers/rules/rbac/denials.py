"""One finding for each identity that is denied, with one fix for all of its missing permissions."""

from collections.abc import Iterator, Sequence

from analyzers.catalog.hit import Hit, Match
from analyzers.catalog.rule import check
from analyzers.rules.rbac.grant import Denial, grant, service_account
from bundle.model import Bundle, Pod, Ref

# The API server denies the control-plane components until it has loaded the default roles.
_BOOT_SECONDS = 180
_BOOTING_USERS = (":kube-scheduler", "controller-manager", ":apiserver", ":k3s-controller", ":rke2-controller")
_LOCKS = ("resource lock", "lease lock")
_MONITORING_OFF = (
    "If you do not use the Prometheus operator, turn the program's monitoring off instead "
    "(in Rook, spec.monitoring.enabled: false in the CephCluster)."
)


@check("rbac/denied")
def denied(bundle: Bundle, matches: Sequence[Match]) -> Iterator[Hit]:
    by_user: dict[str, list[Match]] = {}
    for match in matches:
        by_user.setdefault(match.captures.get("user") or _user_of(bundle, match.subject), []).append(match)
    for user, user_matches in by_user.items():
        current = [match for match in user_matches if not match.recovered] or user_matches
        fix = grant(user or "system:serviceaccount:your-namespace:your-account", _needed_permissions(current))
        account = service_account(user)
        for match in user_matches:
            denial = _denial(match)
            qualified, subresource = _qualified(denial)
            yield match.hit(
                Ref.to("ServiceAccount", account[1], account[0]) if account else None,
                recovered=match.recovered
                or (user.endswith(_BOOTING_USERS) and not account and _within_boot_time(match)),
                confidence=None if user else "likely",
                user=user,
                who=f"ServiceAccount {account[0]}/{account[1]}" if account else user and f"User {user}",
                namespace=account and account[0],
                verb=denial.verb,
                resource=denial.resource,
                qualified=qualified,
                subresource=subresource,
                where=f"in the namespace {denial.namespace}" if denial.namespace else "across the cluster",
                scope=denial.namespace,
                fix=fix,
                alternative=_MONITORING_OFF if denial.group == "monitoring.coreos.com" else None,
            )


def _needed_permissions(matches: Sequence[Match]) -> Iterator[Denial]:
    for match in matches:
        denial = _denial(match)
        # Leader election reads its lock, creates it, and then keeps renewing it.
        verbs = ("get", "create", "update") if any(lock in match.text for lock in _LOCKS) else (denial.verb,)
        yield from (denial._replace(verb=verb) for verb in verbs)


def _denial(match: Match) -> Denial:
    captures = match.captures
    resource, group = captures["resource"], captures.get("group", "")
    if "new_style" not in captures and not resource.startswith("/"):
        # Before 1.12, and for a refused watch, the group follows the resource: `deployments.apps/scale`.
        dotted, slash, subresource = resource.partition("/")
        resource, _, group = dotted.partition(".")
        resource += slash + subresource
    return Denial(captures.get("verb", "watch"), resource, group, _namespace(match))


def _namespace(match: Match) -> str:
    if "new_style" not in match.captures or match.captures.keys() & {"scope", "everywhere"}:
        return match.captures.get("scope", "")
    # The line was cut in or before the namespace. The account's namespace is the guess that grants least.
    account = service_account(match.captures.get("user", ""))
    return account[0] if account else "default"


def _qualified(denial: Denial) -> tuple[str, str]:
    """The resource as kubectl names it, and its subresource."""
    if denial.resource.startswith("/"):
        return denial.resource, ""
    resource, _, subresource = denial.resource.partition("/")
    return f"{resource}.{denial.group}".rstrip("."), subresource


def _user_of(bundle: Bundle, writer: Ref | None) -> str:
    pod = bundle.find(writer)
    account = pod.spec.get("serviceAccountName") if isinstance(pod, Pod) else None
    return f"system:serviceaccount:{pod.namespace}:{account}" if pod and account else ""


def _within_boot_time(match: Match) -> bool:
    return (match.first_age or 0) - (match.last_age or 0) < _BOOT_SECONDS and match.source != "status"
