# Salesforce's opportunities, from Data Loader or a report. A row holds from its last
# change, so that last quarter's owner stays last quarter's. A deleted row ends its record.
map: salesforce-opportunities
source: salesforce
missing: unsaid
nulls: ["000000000000000", 000000000000000AAA, "null", "NULL", "#N/A"]   # a lookup that is empty
columns:
  id:       {from: [Id, Opportunity ID], missing: error}
  deleted:  {from: IsDeleted, type: bool, missing: blank}
  modified: {from: LastModifiedDate, type: timestamp}
  stamp:    {from: [SystemModstamp, LastModifiedDate], type: timestamp}
  owner:    [OwnerId, Opportunity Owner ID]
  name:     {from: [Name, Opportunity Name], missing: error}
  stage:    {from: [StageName, Stage], missing: error}
  account:  {from: AccountId, optional: true}
  amount:   {from: Amount, type: decimal, optional: true}
  currency: {from: [CurrencyIsoCode, Amount Currency], optional: true}
  closes:   {from: CloseDate, type: date}
  closed:   {from: [IsClosed, Closed], type: bool}
  won:      {from: [IsWon, Won], type: bool}
let:
  id: salesforceId(row.id)
  deleted: row.?deleted.orValue(false)
checks:
  - require: id.size() != 18 || !(id.substring(0, 3) in ["001", "003", "005", "00Q", "500", "800"])
    because: the id is not that of an opportunity, which starts with 006; name the map that is for this export
as_of: row.stamp
current: true   # that is when the record last changed, and not when the export was made
facts:
  - node: {Opportunity: id}
    retract: deleted
    valid_from: row.modified
    props:
      name: row.name
      stage: row.stage
      amount: row.amount
      currency: row.?currency.optMap(c, c.upperAscii())
      close_date: row.closes
      closed: row.closed
      won: row.won
      modified_at: row.modified
  - node: {User: salesforceId(row.owner)}
    when: '!deleted'
    valid_from: always
  - edge: opportunity_owner
    when: '!deleted'
    from: {Opportunity: id}
    to: {User: salesforceId(row.owner)}
    valid_from: row.modified
  - edge: opportunity_of
    when: '!deleted'
    from: {Opportunity: id}
    to: {Account: 'row.?account.optMap(a, salesforceId(a))'}
    valid_from: row.modified
snapshot: [Opportunity, opportunity_owner, opportunity_of]
