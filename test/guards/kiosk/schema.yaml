sources:
  telco: {feeds: [Customer, Line, owned_by]}
nodes:
  Customer:
    card: {type: string, personal: true}
  Line:
    price: money
    suspended: bool
edges:
  owned_by: {from: Line, to: Customer, one: true, inverse: lines}
principal: Customer
actions:
  refuel: {effect: irreversible, args: {line: Line, gb: int}}
  resume: {effect: reversible, args: {line: Line}}
