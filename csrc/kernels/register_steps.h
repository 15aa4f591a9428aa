/* The cases of LW_PASS_REGISTERS, for inclusion in each tier's switch on `step->code`. The tier defines
 *   LOAD(type), STORE(type)  to move its block of values from or to the step's data;
 *   EACH(expression)         to replace each vector `x` of the block;
 *   DATA(type)               the operand for `x`, and VALUE, the step's value as a plain float;
 *   CONDITION                the mask from the next step's data;
 * and the v_ operations of its vector.h. `vl` is in scope. */

#define BOTH_FORMS(code, expression)                                                                                   \
    case code: EACH(expression(DATA(LW_F32))) break;                                                                   \
    case code##_SCALAR: EACH(expression(SCALAR)) break;
#define EVERY_TYPE(action)                                                                                             \
    case LW_##action##_F32: action(LW_F32) break;                                                                      \
    case LW_##action##_F16: action(LW_F16) break;                                                                      \
    case LW_##action##_I8: action(LW_I8) break;                                                                        \
    case LW_##action##_U8: action(LW_U8) break;                                                                        \
    case LW_##action##_BF16: action(LW_BF16) break;                                                                    \
    case LW_##action##_I16: action(LW_I16) break;                                                                      \
    case LW_##action##_U16: action(LW_U16) break;                                                                      \
    case LW_##action##_I32: action(LW_I32) break;                                                                      \
    case LW_##action##_BOOL: action(LW_BOOL) break;

#define SCALAR v_scalar(VALUE)
#define PRODUCT(b) v_mul(x, b, vl)
#define QUOTIENT(b) v_div(x, b, vl)
#define SLOPED(b) v_mul_where(v_lt(x, v_scalar(0), vl), x, b, vl)
#define IS_EQ(b) v_one_where(v_eq(x, b, vl), vl)
#define IS_NE(b) v_one_where(v_ne(x, b, vl), vl)
#define IS_LT(b) v_one_where(v_lt(x, b, vl), vl)
#define IS_LE(b) v_one_where(v_le(x, b, vl), vl)
#define IS_GT(b) v_one_where(v_gt(x, b, vl), vl)
#define IS_GE(b) v_one_where(v_ge(x, b, vl), vl)

// clang-format off
EVERY_TYPE(LOAD)
EVERY_TYPE(STORE)
case LW_LOAD_SCALAR: EACH(v_splat(VALUE, vl)) break;
case LW_ADD_SCALED_F32: EACH(v_add_scaled(x, VALUE, DATA(LW_F32), vl)) break;
case LW_ADD_SCALED_F16: EACH(v_add_scaled(x, VALUE, DATA(LW_F16), vl)) break;
case LW_ADD_SCALED_I8: EACH(v_add_scaled(x, VALUE, DATA(LW_I8), vl)) break;
case LW_ADD_SCALED_U8: EACH(v_add_scaled(x, VALUE, DATA(LW_U8), vl)) break;
case LW_ADD_SCALAR: EACH(v_add(x, SCALAR, vl)) break;
case LW_SUB_SCALAR: EACH(v_sub(x, SCALAR, vl)) break;
case LW_MUL_F16: EACH(PRODUCT(DATA(LW_F16))) break;
BOTH_FORMS(LW_MUL, PRODUCT)
BOTH_FORMS(LW_DIV, QUOTIENT)
case LW_RSUB: EACH(v_sub(DATA(LW_F32), x, vl)) break;
case LW_RSUB_SCALAR: EACH(v_rsub(x, SCALAR, vl)) break;
case LW_RDIV: EACH(v_div(DATA(LW_F32), x, vl)) break;
case LW_RDIV_SCALAR: EACH(v_rdiv(x, SCALAR, vl)) break;
case LW_MAX: EACH(v_max_or_nan(x, DATA(LW_F32), vl)) break;
case LW_MAX_SCALAR: EACH(v_at_least(x, VALUE, vl)) break;
case LW_MIN: EACH(v_min_or_nan(x, DATA(LW_F32), vl)) break;
case LW_MIN_SCALAR: EACH(v_at_most(x, VALUE, vl)) break;
BOTH_FORMS(LW_PRELU, SLOPED)
BOTH_FORMS(LW_EQ, IS_EQ)
BOTH_FORMS(LW_NE, IS_NE)
BOTH_FORMS(LW_LT, IS_LT)
BOTH_FORMS(LW_LE, IS_LE)
BOTH_FORMS(LW_GT, IS_GT)
BOTH_FORMS(LW_GE, IS_GE)
case LW_SELECT: EACH(v_select(CONDITION, x, DATA(LW_F32), vl)) step++; break;
case LW_SELECT_SCALAR: EACH(v_select(CONDITION, x, v_splat(VALUE, vl), vl)) step++; break;
case LW_ABS: EACH(v_abs(x, vl)) break;
case LW_SQUARE: EACH(v_mul(x, x, vl)) break;
case LW_SQRT: EACH(v_sqrt(x, vl)) break;
case LW_ROUND: EACH(v_round(x, vl)) break;
case LW_END: return;
default: __builtin_unreachable();
// clang-format on
