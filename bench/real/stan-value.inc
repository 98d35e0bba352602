// This follows the C++ that stanc writes for a model. It gives the log density and its gradient as one number.
#include <stan/io/array_var_context.hpp>
#include <stan/model/log_prob_grad.hpp>

extern "C" double value() {
    stan::io::array_var_context data({"groups", "measured"}, std::vector<int>{3, 28, 8, 3}, {{}, {3}});
    const stan_model model(data);
    Eigen::VectorXd point = Eigen::VectorXd::Constant(model.num_params_r(), 0.5);
    Eigen::VectorXd gradient;
    const double density = stan::model::log_prob_grad<true, true>(model, point, gradient);
    return density + gradient.sum();
}
