package nativepolicy

import (
	"context"
	"fmt"
	"slices"

	native "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/telemetry/events"
)

const ownerKind = "ClusterPolicy"

var managed = client.MatchingLabels{"app.kubernetes.io/managed-by": "kyverno"}

// writer writes the native objects of one policy.
type writer struct {
	client client.Client
	owner  *kyvernov1.ClusterPolicy
	// written lists the objects that were missing or different.
	written []events.Ref
}

func (w *writer) apply(ctx context.Context, translations []translation) error {
	for i := range translations {
		t := &translations[i]
		policy := &native.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: t.name}}
		if err := w.write(ctx, policy, func() { policy.Spec = *t.policy.DeepCopy() }); err != nil {
			return err
		}
		binding := &native.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: t.bindingName()}}
		if err := w.write(ctx, binding, func() { binding.Spec = *t.binding.DeepCopy() }); err != nil {
			return err
		}
	}
	return nil
}

// write creates or restores one native object, unless it is right already or is somebody else's.
func (w *writer) write(ctx context.Context, object client.Object, fill func()) error {
	owner := w.owner
	kind, err := w.client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	outcome, err := controllerutil.CreateOrUpdate(ctx, w.client, object, func() error {
		isManaged := labels.Set(managed).AsSelector().Matches(labels.Set(object.GetLabels()))
		if object.GetUID() != "" && !isManaged && !isOwnedBy(object, owner.Name) {
			return refusal{fmt.Errorf("the %s %s exists and was not made from this policy", kind.Kind, object.GetName())}
		}
		fill()
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set(managed)))
		object.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: kyvernov1.GroupVersion.String(), Kind: ownerKind, Name: owner.Name, UID: owner.UID,
		}})
		return nil
	})
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return refusal{err}
	}
	if err == nil && outcome != controllerutil.OperationResultNone {
		w.written = append(w.written, events.RefTo(kind.GroupVersion().String(), kind.Kind, object))
	}
	return err
}

func isOwnedBy(object client.Object, policy string) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == ownerKind && owner.Name == policy
	})
}

// prune deletes the native objects of a policy, except those of the given translations.
func (r *Reconciler) prune(ctx context.Context, policy string, keep []translation) error {
	remove := func(item runtime.Object) error {
		object, ok := item.(client.Object)
		if !ok || !isOwnedBy(object, policy) || slices.ContainsFunc(keep, func(t translation) bool {
			return object.GetName() == t.name || object.GetName() == t.bindingName()
		}) {
			return nil
		}
		return client.IgnoreNotFound(r.Client.Delete(ctx, object))
	}
	lists := []client.ObjectList{&native.ValidatingAdmissionPolicyBindingList{}, &native.ValidatingAdmissionPolicyList{}}
	for _, list := range lists {
		if err := r.Client.List(ctx, list, managed); err != nil {
			return fmt.Errorf("listing native objects: %w", err)
		}
		if err := meta.EachListItem(list, remove); err != nil {
			return fmt.Errorf("deleting a native object: %w", err)
		}
	}
	return nil
}
