# The least that the chart takes.
image: {repository: registry.example.com/precept, tag: v0.2.0}
store: {url: "postgres://precept@db.example.com/precept"}
secretName: precept
tls: {secretName: precept-tls}
