# Salesforce's accounts, from Data Loader or a report. A row holds from its last
# change, so that last quarter's owner stays last quarter's. A deleted row ends its record.
map: salesforce-accounts
source: salesforce
missing: unsaid
nulls: ["000000000000000", 000000000000000AAA, "null", "NULL", "#N/A"]   # a lookup that is empty
columns:
  id:       {from: [Id, Account ID], missing: error}
  deleted:  {from: IsDeleted, type: bool, missing: blank}
  modified: {from: LastModifiedDate, type: timestamp}
  stamp:    {from: [SystemModstamp, LastModifiedDate], type: timestamp}
  owner:    [OwnerId, Account Owner ID]
  name:     {from: [Name, Account Name], missing: error}
  parent:   {from: [ParentId, Parent Account ID], optional: true}
  kind:     {from: Type, optional: true}
  industry: {from: Industry, optional: true}
  country:  {from: BillingCountry, optional: true}
  revenue:  {from: AnnualRevenue, type: decimal, optional: true}
  staff:    {from: [NumberOfEmployees, Employees], type: int, optional: true}
let:
  id: salesforceId(row.id)
  deleted: row.?deleted.orValue(false)
checks:
  - require: id.size() != 18 || !(id.substring(0, 3) in ["003", "005", "006", "00Q", "500", "800"])
    because: the id is not that of an account, which starts with 001; name the map that is for this export
as_of: row.stamp
current: true   # that is when the record last changed, and not when the export was made
facts:
  - node: {Account: id}
    retract: deleted
    valid_from: row.modified
    props:
      name: row.name
      account_type: row.kind
      industry: row.industry
      billing_country: row.country
      annual_revenue: row.revenue
      employees: row.staff
      modified_at: row.modified
  - node: {User: salesforceId(row.owner)}
    when: '!deleted'
    valid_from: always
  - edge: owner
    when: '!deleted'
    from: {Account: id}
    to: {User: salesforceId(row.owner)}
    valid_from: row.modified
  - edge: parent
    when: '!deleted'
    from: {Account: id}
    to: {Account: 'row.?parent.optMap(p, salesforceId(p))'}
    valid_from: row.modified
snapshot: [Account, owner, parent]
