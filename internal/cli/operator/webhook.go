package operator

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func webhookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "webhook NAME (--url URL | --slack-channel ID | --remove)",
		Short: "Set or remove an address to which signed events are sent, or a Slack channel for cases",
		Example: `  precept webhook on-call --url https://hooks.example.com/precept --event floor,denials
  precept webhook finance --slack-channel C024BE91L --group finance`,
		Args: command.OneArgument("the webhook's name"),
	}
	webhook := &preceptv1.Webhook{}
	addressFlags(cmd, &webhook.Url, "url", "the `URL` to post to")
	cmd.Flags().StringVar(&webhook.SlackChannel, "slack-channel", "", "the `ID` of a Slack channel, in which cases are posted and answered")
	cmd.Flags().StringSliceVar(&webhook.Groups, "group", nil, "the `groups` whose cases that channel gets (default: the cases for any reviewer)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		remove, err := cmd.Flags().GetBool("remove")
		if remove == (webhook.GetUrl()+webhook.GetSlackChannel() != "") {
			return errors.New("give one of --url and --remove, or --slack-channel in place of --url")
		}
		return err
	}
	cmd.Flags().StringSliceVar(&webhook.Events, "event", nil, "the `events` to send: review, floor, denials, answer, policy, stale (default: the first three)")
	cmd.Flags().Uint32Var(&webhook.Burst, "burst", 0, "this `many` denials of one agent make a burst (default 10)")
	command.DurationFlag(cmd, &webhook.BurstWindow, "burst-window", "the `duration` within which they must come, at most 1h (default 1m)")
	send := remote.Sending(remote.Client.SetWebhook, &preceptv1.SetWebhookRequest{Webhook: webhook}, &webhook.Name)
	return remote.Command(cmd, send, func(res *preceptv1.SetWebhookResponse) []string {
		return show.Written(res, setOrRemoved(webhook.GetUrl()+webhook.GetSlackChannel())+" the webhook "+webhook.GetName())
	})
}
