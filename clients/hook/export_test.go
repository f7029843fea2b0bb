package hook

var FindRelayAt = findRelayAt
