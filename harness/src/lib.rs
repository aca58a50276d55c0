//! A conformance harness for Terraform's Kubernetes providers.
