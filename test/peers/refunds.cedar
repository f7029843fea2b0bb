// The rules of test/bench/testdata. Amounts are in cents. Cedar has no
// sum, so an order has what was refunded of it as one attribute.

permit (principal, action == Action::"refund.issue", resource is Order);

forbid (principal, action == Action::"refund.issue", resource is Order)
when { resource.placed_by.country == "BR" };

forbid (principal, action == Action::"refund.issue", resource is Order)
when {
  context.now.toDate() > resource.delivered_on.offset(
    if resource.placed_by has plus_since && resource.placed_by.plus_since <= resource.placed_at
    then duration("90d")
    else duration("30d")
  )
};

forbid (principal, action == Action::"refund.issue", resource is Order)
when { resource.final_sale };

@verdict("review")
forbid (principal, action == Action::"refund.issue", resource is Order)
when { context.cents > 8000 };

forbid (principal, action == Action::"refund.issue", resource is Order)
unless { resource.placed_by == principal };

forbid (principal, action == Action::"refund.issue", resource is Order)
when { resource.refunded + context.cents > resource.total };
