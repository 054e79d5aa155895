"""RKE2. The rules that also apply to k3s are in k3s/."""
