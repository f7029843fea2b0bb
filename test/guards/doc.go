// Package guards tests live sources through each way in: the Go guard, the MCP gateway and AuthZEN, on two tenants of
// one server. The Python and TypeScript clients tell the same story on the same pack, in their own tests.
// The pack kiosk is for options, plans and confirmations: here through the Go guard, and elsewhere through the other clients.
package guards
