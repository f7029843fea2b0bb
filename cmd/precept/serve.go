package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	"github.com/precept-graph/precept/internal/tenant"
	"github.com/precept-graph/precept/server"
)

type serveOptions struct {
	listen      string
	cacheMiB    uint16
	store       *storeOptions
	certificate *certificate
}

// A servedTenant is a tenant that is open, with the admin token that the environment gives it.
type servedTenant struct {
	*tenant.Tenant
	admin secret
}

func serveCommand() *cobra.Command {
	o := &serveOptions{}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer gRPC and HTTP/JSON on one port",
		Long: `Serve one tenant, or each --tenant, until interrupted. A tenant's admin token is
$PRECEPT_ADMIN_TOKEN_<NAME> or, for the first, $PRECEPT_ADMIN_TOKEN; without that,
its first start makes one and prints it, once.`,
		Example: "  precept serve --pack shop\n  precept serve --tenant eu --pack shop --tenant us --pack shop --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.store, o.certificate = storeFlags(cmd), certificateFlags(cmd)
	cmd.Flags().Lookup("tenant").Usage += "; may be repeated"
	cmd.Flags().StringVar(&o.listen, "listen", defaultAddress, "the `host:port` to listen on; port 0 picks a free one")
	cmd.Flags().Func("pack", "load the pack in this `folder` first, into the --tenant before it or else the first; may be repeated", o.store.tenants.addPack)
	cmd.Flags().Uint16Var(&o.cacheMiB, "cache", tenant.DefaultCacheBytes>>20, "about how many `MiB` of the graph to keep in memory, shared out among the tenants")
	return cmd
}

func (o *serveOptions) run(cmd *cobra.Command) error {
	admins, adminErr := o.store.tenants.adminTokens()
	keys, keyErr := o.store.tenants.hashKeys(cmd)
	secure, tlsErr := o.certificate.open(cmd)
	if err := cmp.Or(o.store.tenants.check(), adminErr, keyErr, tlsErr); err != nil {
		return err
	}
	paceCollector(int64(o.cacheMiB) << 20)
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	l, err := listen(o.listen)
	if err != nil {
		return err
	} else if !secure {
		warnOfPlaintext(cmd, l, "give --tls-cert and --tls-key, or put a TLS proxy in front")
	}
	defer func() { _ = l.Close() }() // for a start that fails; otherwise Serve has closed it
	return o.store.withDatabase(cmd, func(db database) (err error) {
		var tenants []servedTenant
		for i, named := range o.store.tenants.all {
			var t *tenant.Tenant
			share := max(1, int(o.cacheMiB)<<20/len(o.store.tenants.all))
			opts := tenant.Options{Name: named.name, CacheBytes: share, HashKey: keys[i], CheckpointKey: named.checkpointKey(cmd)}
			if t, err = tenant.Open(ctx, db.Tenant(named.name), opts); err != nil {
				return fmt.Errorf("the tenant %s: %w", named.name, err)
			}
			defer func() { err = errors.Join(err, t.Close()) }()
			tenants = append(tenants, servedTenant{t, admins[i]})
		}
		return o.serve(ctx, cmd, l, secure, tenants)
	})
}

// serve makes the tokens last, so that a start that fails cannot lose one.
func (o *serveOptions) serve(ctx context.Context, cmd *cobra.Command, l net.Listener, secure bool, tenants []servedTenant) error {
	if err := checkAdmins(tenants); err != nil {
		return err
	}
	for i, named := range o.store.tenants.all {
		for _, dir := range named.packs {
			if err := offerPack(ctx, cmd, tenants[i].Tenant, dir); err != nil {
				return fmt.Errorf("%w\nthe pack %s was not loaded, so the server did not start", err, dir)
			}
		}
	}
	var served []server.Tenant
	for _, t := range tenants {
		if err := t.ensureAdmin(context.WithoutCancel(ctx), cmd, len(tenants) > 1); err != nil {
			return err
		}
		served = append(served, t.Tenant)
	}
	if err := show.Lines(cmd.OutOrStdout(), "listening on "+l.Addr().String()); err != nil {
		return err
	} else if secure {
		return server.ServeTLS(ctx, l, o.certificate.current, served...)
	}
	return server.Serve(ctx, l, served...)
}

// checkAdmins refuses an admin token that another tenant has from an earlier start, and would keep.
func checkAdmins(tenants []servedTenant) error {
	for _, t := range tenants {
		for _, other := range tenants {
			if holder := other.Recognise(t.admin.text); holder != nil && other != t && (other.admin.text == "" || holder.GetName() != tenant.Admin().GetName()) {
				return fmt.Errorf("%s, for the tenant %s, is already a token of the tenant %s; give each its own", t.admin.variable, t.Name(), other.Name())
			}
		}
	}
	return nil
}

func (t servedTenant) ensureAdmin(ctx context.Context, cmd *cobra.Command, amongOthers bool) error {
	made, err := t.EnsureAdmin(ctx, t.admin.text)
	if err != nil {
		return fmt.Errorf("the tenant %s: %w", t.Name(), err)
	} else if made == "" {
		return nil
	}
	whose := "the admin token"
	if amongOthers {
		whose += " of " + t.Name()
	}
	return show.Lines(cmd.OutOrStdout(), "This is "+whose+". It is shown only this once:", "  export PRECEPT_TOKEN="+made)
}

func offerPack(ctx context.Context, cmd *cobra.Command, t *tenant.Tenant, dir string) error {
	files, err := packFiles(dir)
	if err != nil {
		return err
	}
	report, err := t.OfferPack(ctx, files)
	if err != nil {
		return err
	}
	return reportPack(cmd, dir, report)
}

// untilSignal returns a context that SIGINT or SIGTERM ends. A second signal kills the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func listen(address string) (net.Listener, error) {
	// net.Listen would take an empty address to mean every interface.
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("--listen %q is not host:port; write it like %s", address, defaultAddress)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return l, nil
}

func warnOfPlaintext(cmd *cobra.Command, l net.Listener, fix string) {
	if tcp, ok := l.Addr().(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		cmd.PrintErrf("warning: other machines can reach %s, and tokens travel unencrypted; %s\n", tcp, fix)
	}
}
