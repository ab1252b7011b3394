# Runs a login page for Rails as the user 7, and prints where it redirects. The arguments are the page's code and its query.
require "action_controller"
require "active_support/all"
require "jwt"

# Stands in for Devise.
class ApplicationController < ActionController::Base
  def authenticate_user! = @user = Struct.new(:id).new(7)
  def current_user = @user
end

code, query = ARGV
eval(code)
_, headers = AgentLoginsController.action(:show).call(Rack::MockRequest.env_for("https://shop.example.com/agent-login?#{query}"))
puts headers["Location"]
