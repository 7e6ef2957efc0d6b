#include "layout/awkward_types.hpp"

#include <gtest/gtest.h>
#include <perdure/detail/layout.hpp>

namespace perdure::testing::awkward {
namespace {

using detail::layout_fingerprint;

template <class T>
class alignas(T) SameSizeAs {
  [[maybe_unused]] char bytes_[sizeof(T)];
};

template <class T>
bool counts_by_size() {
  return layout_fingerprint<T>() == layout_fingerprint<SameSizeAs<T>>();
}

template <template <class> class Struct>
bool sees_last_field() {
  return layout_fingerprint<Struct<int>>() != layout_fingerprint<Struct<float>>();
}

TEST(AwkwardTypes, StructsWithBasesCountBySize) {
  EXPECT_TRUE(counts_by_size<WithBase>());
  EXPECT_TRUE(counts_by_size<WithOnlyABase>());
  EXPECT_TRUE(counts_by_size<WithEmptyBase>());
  EXPECT_TRUE(counts_by_size<WithImmovableBase>());
  EXPECT_TRUE(counts_by_size<WithGuardedBase>());
  EXPECT_TRUE(counts_by_size<WithGreedyBase>());
  EXPECT_TRUE(counts_by_size<WithForwardingBase>());
}

TEST(AwkwardTypes, StructsThatCannotBeBoundCountBySize) {
  EXPECT_TRUE(counts_by_size<Empty>());
  EXPECT_TRUE(counts_by_size<Either>());
  EXPECT_TRUE(counts_by_size<WithPrivateField>());
  EXPECT_TRUE(counts_by_size<WithAnonymousUnion>());
  EXPECT_TRUE(counts_by_size<WithAnonymousStruct>());
  EXPECT_TRUE(counts_by_size<TupleLike>());
}

TEST(AwkwardTypes, StructsWhoseFieldsCannotBeCountedCountBySize) {
  EXPECT_TRUE(counts_by_size<WithConstructorlessField>());
  EXPECT_TRUE(counts_by_size<WithInitialisedField>());
  EXPECT_TRUE(counts_by_size<WithInitialisedArray>());
  EXPECT_TRUE(counts_by_size<WithExplicitField>());
  EXPECT_TRUE(counts_by_size<WithInitialisedExplicitField>());
  EXPECT_TRUE(counts_by_size<WithGreedyField>());
  EXPECT_TRUE(counts_by_size<WithForwardingField>());
  EXPECT_TRUE(counts_by_size<WithReference>());
  EXPECT_TRUE(counts_by_size<WithInitialisedReference>());
  EXPECT_TRUE(counts_by_size<With65Fields>());
}

TEST(AwkwardTypes, StructsWithSizelessArraysCountBySize) {
  EXPECT_TRUE(counts_by_size<WithFlexibleArray>());
  EXPECT_TRUE(counts_by_size<WithZeroLengthArray>());
  EXPECT_TRUE(counts_by_size<WithInnerZeroLengthArray>());
}

TEST(AwkwardTypes, OtherOddFieldsDoNotHideTheRest) {
  EXPECT_TRUE(sees_last_field<With64Fields>());
  EXPECT_TRUE(sees_last_field<WithBitFields>());
  EXPECT_TRUE(sees_last_field<Packed>());
  EXPECT_TRUE(sees_last_field<WithHugeArrays>());
  EXPECT_TRUE(sees_last_field<WithQualifiers>());
  EXPECT_TRUE(sees_last_field<WithEmptyFields>());
  EXPECT_TRUE(sees_last_field<WithAwkwardFields>());
  EXPECT_TRUE(sees_last_field<WithOddPointers>());
  EXPECT_TRUE(sees_last_field<WithWrappers>());
}

}  // namespace
}  // namespace perdure::testing::awkward
