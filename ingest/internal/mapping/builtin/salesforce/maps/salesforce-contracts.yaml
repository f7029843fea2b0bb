# Salesforce's contracts, from Data Loader or a report. A row holds from its last
# change, so that last quarter's owner stays last quarter's. A deleted row ends its record.
map: salesforce-contracts
source: salesforce
missing: unsaid
nulls: ["000000000000000", 000000000000000AAA, "null", "NULL", "#N/A"]   # a lookup that is empty
columns:
  id:       {from: [Id, Contract ID], missing: error}
  deleted:  {from: IsDeleted, type: bool, missing: blank}
  modified: {from: LastModifiedDate, type: timestamp}
  stamp:    {from: [SystemModstamp, LastModifiedDate], type: timestamp}
  owner:    [OwnerId, Contract Owner ID]
  account:  {from: AccountId, missing: error}
  status:   {from: Status, missing: error}
  starts:   {from: [StartDate, Contract Start Date], type: date, optional: true, missing: error}
  ends:     {from: [EndDate, Contract End Date], type: date, optional: true}
  term:     {from: [ContractTerm, Contract Term (months)], type: int, optional: true}
  number:   ContractNumber
let:
  id: salesforceId(row.id)
  deleted: row.?deleted.orValue(false)
  # Twelve months from 1 January end on 31 December.
  last_day: 'has(row.starts) ? row.?term.optMap(n, row.starts.addMonths(n).addDays(-1)) : optional.none()'
checks:
  - require: id.size() != 18 || !(id.substring(0, 3) in ["001", "003", "005", "006", "00Q", "500"])
    because: the id is not that of a contract, which starts with 800; name the map that is for this export
as_of: row.stamp
current: true   # that is when the record last changed, and not when the export was made
facts:
  - node: {Contract: id}
    retract: deleted
    valid_from: row.modified
    props:
      number: row.number
      status: row.status
      start_date: row.starts
      end_date: 'said(row.ends) && has(row.ends) ? row.?ends : last_day'
      term_months: row.term
      modified_at: row.modified
  - node: {User: salesforceId(row.owner)}
    when: '!deleted'
    valid_from: always
  - edge: contract_owner
    when: '!deleted'
    from: {Contract: id}
    to: {User: salesforceId(row.owner)}
    valid_from: row.modified
  - edge: contract_of
    when: '!deleted'
    from: {Contract: id}
    to: {Account: salesforceId(row.account)}
    valid_from: row.modified
snapshot: [Contract, contract_owner, contract_of]
