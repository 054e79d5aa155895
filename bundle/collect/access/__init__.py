"""Connects to the API server as kubectl does: the kubeconfig, credentials, TLS and proxies."""
