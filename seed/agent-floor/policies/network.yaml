# The proxy of `precept run` asks before it resolves a name, and again if the name leads to an address that is not public.
policy: agent.network
version: 1
valid_from: always
permits: [net.connect]
let:
  host: lookup("Host", args.host)
  listed: host.hasValue() && args.port in host.value().ports
rules:
  - id: refused
    floor: true
    require: '!has(args.refused)'
    because: 'The proxy refused this connection: ${args.refused}'
  - id: allowlist
    floor: true
    when: '!has(args.refused)'
    require: listed
    because: ${args.host}, port ${args.port}, is not on the list of hosts that this agent may reach.
    remedy: Ask the user to list it.
  - id: private
    floor: true
    when: has(args.private_address) && listed
    require: args.private_address in host.value().?private_addresses.orValue([])
    because: >-
      ${args.host} ${args.private_address == "unknown" ? "does not resolve on this machine, so it may lead to a private address"
      : "leads to " + args.private_address + ", which is not a public address"}.
    remedy: Ask the user to add "${args.private_address}" to the host's private_addresses.
  - id: review
    when: listed
    require: '!host.value().?review.orValue(false)'
    else: review
    because: A person decides on each connection to ${args.host}.
  - id: unread
    when: listed && host.value().?unread_tls.orValue(false)
    obligations:
      unread_tls: "true"
