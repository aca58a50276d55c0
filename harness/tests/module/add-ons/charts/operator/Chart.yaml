apiVersion: v2
name: operator
version: 1.2.0
