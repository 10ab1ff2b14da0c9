package webhookconfig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// write makes the stored configuration equal to c, and reports whether it had to.
func (r *Reconciler) write(ctx context.Context, c *configuration) (bool, error) {
	stored := c.newObject()
	if err := r.Client.Get(ctx, client.ObjectKey{Name: c.Name}, stored); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading %s: %w", c.Name, err)
	}
	wanted, _ := stored.DeepCopyObject().(client.Object)
	c.copyTo(wanted)
	if equality.Semantic.DeepEqual(stored, wanted) {
		return false, nil
	}
	var err error
	if stored.GetResourceVersion() == "" {
		err = r.Client.Create(ctx, wanted)
	} else {
		err = r.Client.Update(ctx, wanted)
	}
	if err != nil {
		return false, fmt.Errorf("writing %s: %w", c.Name, err)
	}
	log.FromContext(ctx).V(1).Info("Wrote a webhook configuration", "configuration", c.Name)
	if wanted.GetResourceVersion() == stored.GetResourceVersion() {
		return false, nil
	}
	return true, r.awaitWatch(ctx, c, stored.GetResourceVersion())
}

// awaitWatch waits until our watch has moved past the version that was replaced. The API server learns of the change
// through a watch like it, and the next reconciliation must not compare against the old version.
func (r *Reconciler) awaitWatch(ctx context.Context, c *configuration, replaced string) error {
	err := wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, 10*time.Second, true,
		func(ctx context.Context) (bool, error) {
			seen := c.newObject()
			err := r.Client.Get(ctx, client.ObjectKey{Name: c.Name}, seen, client.UnsafeDisableDeepCopy)
			return seen.GetResourceVersion() != replaced, client.IgnoreNotFound(err)
		})
	if err != nil {
		return fmt.Errorf("waiting for %s to be served: %w", c.Name, err)
	}
	return nil
}

func (c *configuration) newObject() client.Object {
	if c.phase == mutating {
		return &admissionv1.MutatingWebhookConfiguration{}
	}
	return &admissionv1.ValidatingWebhookConfiguration{}
}

// copyTo sets everything that we own in object. Of a static webhook that exists, that is only its address.
func (c *configuration) copyTo(object client.Object) {
	wasStatic := object.GetAnnotations()[staticAnnotation] != ""
	keeps := func(i int) bool { return wasStatic && i < len(c.hooks) && c.hooks[i].static }
	object.SetName(c.Name)
	object.SetLabels(maps.Clone(c.Labels))
	object.SetAnnotations(maps.Clone(c.Annotations))

	switch object := object.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		stored := object.Webhooks
		object.Webhooks = nil
		for i, w := range c.webhooks {
			at := slices.IndexFunc(stored, func(s admissionv1.ValidatingWebhook) bool { return s.Name == w.Name })
			if at >= 0 && keeps(i) {
				stored[at].ClientConfig = w.ClientConfig
				w = stored[at]
			}
			object.Webhooks = append(object.Webhooks, *w.DeepCopy())
		}
	case *admissionv1.MutatingWebhookConfiguration:
		stored := object.Webhooks
		object.Webhooks = nil
		for i, w := range c.webhooks {
			m := asMutating(w.DeepCopy())
			at := slices.IndexFunc(stored, func(s admissionv1.MutatingWebhook) bool { return s.Name == w.Name })
			if at >= 0 && keeps(i) {
				stored[at].ClientConfig = m.ClientConfig
				m = stored[at]
			}
			object.Webhooks = append(object.Webhooks, m)
		}
	}
}

func asMutating(w *admissionv1.ValidatingWebhook) admissionv1.MutatingWebhook {
	return admissionv1.MutatingWebhook{
		Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
		MatchPolicy: w.MatchPolicy, NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector,
		SideEffects: w.SideEffects, TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions,
		MatchConditions: w.MatchConditions, ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy),
	}
}

// refusals returns the policies whose own webhooks made the API server refuse c, by key, each with the reason.
func (c *configuration) refusals(err error) map[string]error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || refusal.Status().Details == nil {
		return nil
	}
	refused := map[string]error{}
	for _, cause := range refusal.Status().Details.Causes {
		for i, h := range c.hooks {
			if field, ok := strings.CutPrefix(cause.Field, fmt.Sprintf("webhooks[%d].", i)); ok && h.owner != nil {
				refused[h.owner.Key] = fmt.Errorf("the API server refused the policy's webhook: %s: %s", field, cause.Message)
			}
		}
	}
	return refused
}
