# Statements in the Beneficial Ownership Data Standard, version 0.4. They may come
# in any order, and in any number of files.
map: bods
source: registry
timezone: UTC
missing: blank
columns:
  record:    {from: recordId, missing: error}
  kind:      {from: recordType, missing: error}
  status:    recordStatus
  stated:    {from: statementDate, type: timestamp, missing: error}
  statement: statementId
  name:      {from: recordDetails.name, personal: true}
  names:     {from: recordDetails.names, type: list<record>, personal: true, fields: {full: fullName, kind: type}}
  form:      recordDetails.entityType.type
  person:    recordDetails.personType
  withheld:  [recordDetails.unspecifiedPersonDetails.reason, recordDetails.unspecifiedEntityDetails.reason]
  country:   recordDetails.jurisdiction.code
  # Either end may be an object that says why it is not given.
  subject:   {from: [recordDetails.subject.reason, recordDetails.subject], missing: error}
  no_subject: recordDetails.subject.reason
  party:     {from: [recordDetails.interestedParty.reason, recordDetails.interestedParty], missing: error}
  no_party:  recordDetails.interestedParty.reason
  interests:
    from: recordDetails.interests
    type: list<record>
    fields:
      kind:  type
      way:   directOrIndirect
      start: {from: startDate, type: timestamp}
      end:   {from: endDate, type: timestamp}
      exact: {from: share.exact, type: decimal}
      least: {from: share.minimum, type: decimal}
      above: {from: share.exclusiveMinimum, type: decimal}
      most:  {from: share.maximum, type: decimal}
      below: {from: share.exclusiveMaximum, type: decimal}
checks:
  - require: row.kind in ["entity", "person", "relationship"]
    because: recordType is not entity, person or relationship; give statements in version 0.4 of the standard
  - require: row.?status.orValue("new") in ["new", "updated", "closed"]
    because: recordStatus is not new, updated or closed; correct it
  - require: interests.all(i, [i.?exact, i.?least, i.?above, i.?most, i.?below].all(s, s.orValue(decimal(0)) >= 0 && s.orValue(decimal(0)) <= 100))
    because: a share is not a percentage from 0 to 100; correct it
  - require: >
      interests.all(i, math.greatest(i.?least.orValue(decimal(0)), has(i.above) ? i.above + hair : decimal(0))
        <= math.least(i.?most.orValue(decimal(100)), has(i.below) ? i.below - hair : decimal(100)))
    because: a share's minimum is above its maximum; correct it
  - require: interests.all(i, !has(i.start) || !has(i.end) || i.start <= i.end)
    because: an interest ends before it starts; correct its dates
let:
  stated: row.stated
  first: row.?status.orValue("") == "new"
  closed: row.?status.orValue("") == "closed"
  # Of the statements of one day, an update comes after the first, and a closing last.
  rank: 'first ? 0 : closed ? 2 : 1'
  told: stated + duration(string(rank) + "us")
  names: row.?names.orValue([]).filter(n, has(n.full))
  # The name of such a party is a placeholder.
  anonymous: >
    has(row.withheld) || row.?person.orValue("knownPerson") != "knownPerson"
    || row.?form.orValue("") in ["anonymousEntity", "unknownEntity"]
  # A band includes its ends, so an exclusive one moves in by far less than any one share of a company.
  hair: decimal("0.000000000000000001")
  # An owner who is not named never arrives as a node, so the subject's owners stay in doubt.
  party: 'has(row.no_party) ? "unspecified-" + row.record : row.party'
  subject: 'has(row.no_subject) ? "unspecified-" + row.record : row.subject'
  interests: row.?interests.orValue([])
  direct: interests.filter(i, i.?way.orValue("") != "indirect")
  last: 'closed ? stated : timestamp("9999-12-31T00:00:00Z")'   # the end of an interest that gives none
  turns: >
    row.kind != "relationship" || has(row.no_subject) && first ? []
    : ([stated] + interests.map(i, i.?start.orValue(stated)) + interests.map(i, has(i.end), i.end)).distinct().sort()
as_of: told
current: true   # a statement stands until another replaces it, so its date is no sign of a silent register
ref: row.statement
facts:
  # A closed record does not end its party, whose holdings would vanish with it.
  - node: {Party: row.record}
    when: row.kind != "relationship"
    valid_from: always
    props:
      kind: 'row.kind == "person" ? "person" : row.?form.orValue("") == "arrangement" ? "arrangement" : "entity"'
      jurisdiction: row.country
      record_closed: closed
  - node: {Party: row.record}   # an anonymous party's name stays unknown, so no screening passes it
    when: row.kind != "relationship" && !anonymous && (has(row.name) || names.size() > 0)
    valid_from: always
    props:
      name: 'has(row.name) ? row.name : (names.filter(n, n.?kind.orValue("") == "legal") + names)[0].full'
  - node: {Party: row.record}   # a line that ended long ago replaces any earlier name with none
    when: row.kind != "relationship" && anonymous && !first
    valid_from: always
    valid_to: timestamp("1000-01-01T00:00:00Z")
    props: {name: '""'}

  # Each edge has a line for each time at which its interests change. "mine" are those
  # interests, and "untold" makes the edge hold for a relationship that lists none.
  - edge: interest_in
    each: turns
    let:
      - {mine: interests, untold: interests.size() == 0}
      - &timeline
        held: mine.filter(i, i.?start.orValue(stated) <= item && item < i.?end.orValue(last))
        over: 'untold ? closed : held.size() == 0'
        speaks: >
          mine.exists(i, i.?start.orValue(stated) == item || i.?end.orValue(last) == item)
          || item == stated && (untold || !first && (mine.size() == 0 || mine.exists(i, i.?start.orValue(stated) <= stated)))
        # An update may keep the first startDate although the share has since changed. So its
        # claim on the time before it was stated is dated just before that start: any
        # statement that was made in between then keeps its own word on its own time.
        doubtful: '!first && item < stated && !mine.exists(i, i.?end.orValue(last) <= item)'
        known: 'doubtful ? item - duration(string(3 * (stated - item).getSeconds() + rank) + "us") : told'
        exact: held.size() > 0 && held.all(i, has(i.exact))
    when: speaks
    retract: over
    from: {Party: party}
    to: {Party: subject}
    key: row.record
    moves: true
    valid_from: item
    as_of: known
    props: {kinds: 'held.map(i, i.?kind.orValue("unknownInterest")).distinct().sort()'}
  - edge: owns                  # an interest of no known kind may be a holding
    each: turns
    let:
      - mine: direct.filter(i, i.?kind.orValue("unknownInterest") in ["shareholding", "unknownInterest", "unpublishedInterest"])
        untold: interests.size() == 0
      - *timeline
    when: speaks
    retract: over
    from: {Party: party}
    to: {Party: subject}
    key: row.record
    moves: true
    valid_from: item
    as_of: known
    props: &shares
      share: 'exact ? optional.of(held.sum(i, i.exact)) : optional.none()'
      share_min: >
        !exact && held.exists(i, has(i.exact) || has(i.least) || has(i.above))
        ? optional.of(held.sum(i, i.?exact.orValue(
            math.greatest(i.?least.orValue(decimal(0)), has(i.above) ? i.above + hair : decimal(0)))))
        : optional.none()
      share_max: >
        !exact && held.size() > 0 && held.all(i, has(i.exact) || has(i.most) || has(i.below))
        ? optional.of(math.least(decimal(100), held.sum(i, i.?exact.orValue(
            math.least(i.?most.orValue(decimal(100)), has(i.below) ? i.below - hair : decimal(100))))))
        : optional.none()
  - edge: owns_indirectly
    each: turns
    let:
      - {mine: 'interests.filter(i, i.?way.orValue("") == "indirect" && i.?kind.orValue("") == "shareholding")', untold: "false"}
      - *timeline
    when: speaks
    retract: over
    from: {Party: party}
    to: {Party: subject}
    key: row.record
    moves: true
    valid_from: item
    as_of: known
    props: *shares
  - edge: votes
    each: turns
    let:
      - {mine: 'direct.filter(i, i.?kind.orValue("") == "votingRights")', untold: "false"}
      - *timeline
    when: speaks
    retract: over
    from: {Party: party}
    to: {Party: subject}
    key: row.record
    moves: true
    valid_from: item
    as_of: known
    props: *shares
  - edge: controls
    each: turns
    let:
      - mine: >
          interests.filter(i, i.?kind.orValue("") in ["appointmentOfBoard", "otherInfluenceOrControl",
            "controlViaCompanyRulesOrArticles", "controlByLegalFramework", "trustee", "settlor", "protector", "nominator"])
        untold: "false"
      - *timeline
    when: speaks
    retract: over
    from: {Party: party}
    to: {Party: subject}
    key: row.record
    moves: true
    valid_from: item
    as_of: known
