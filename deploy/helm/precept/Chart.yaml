apiVersion: v2
name: precept
description: A decision service that answers ALLOW, DENY or REVIEW to an AI agent's actions, on PostgreSQL.
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
