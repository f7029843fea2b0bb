// There is no Go here. This file keeps `go ./...` out of node_modules.
module typescript
